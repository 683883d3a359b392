#include "commands/toggle/controls.h"

#include <map>
#include <set>
#include <tuple>

#include "process/semaphores.h"
#include "process/switches.h"

namespace sdt {

std::vector<Control> find_controls(const std::vector<ModuleSites>& selected) {
  std::vector<Control> controls;
  for (const ModuleSites& each : selected) {
    std::map<std::tuple<SiteKind, std::string, std::optional<RuntimeAddr>>, std::size_t> index;
    for (const Site& site : each.sites) {
      if (site.problem || is_function_probe(site.kind)) continue;
      std::optional<RuntimeAddr> semaphore;
      if (site.semaphore) semaphore = site.semaphore->address + *each.module.bias;
      const auto [entry, is_new] =
          index.try_emplace({site.kind, probe_name(site), semaphore}, controls.size());
      if (is_new) controls.push_back({.module = &each.module, .semaphore = semaphore});
      controls[entry->second].sites.push_back(&site);
    }
  }
  return controls;
}

ControlState read_control(const ProcessMemory& memory, const Control& control) {
  if (control.semaphore) {
    const std::uint16_t value = read_semaphore(memory, *control.semaphore);
    return {value != 0 ? "on" : "off", value};
  }
  if (!control.is_switch()) return {"no semaphore"};
  std::set<SwitchState> states;
  for (const Site* site : control.sites) states.insert(read_switch(memory, *control.module, *site));
  if (states.contains(SwitchState::occupied)) return {"occupied"};
  if (states.size() > 1) return {"mixed"};
  return {states.contains(SwitchState::on) ? "on" : "off"};
}

void set_control(const ProcessMemory& memory, const Control& control, bool on) {
  if (control.semaphore) set_semaphore_bit(memory, *control.semaphore, SemaphoreBit::toggle, on);
  if (!control.is_switch()) return;
  for (const Site* site : control.sites) set_switch(memory, *control.module, *site, on);
}

}  // namespace sdt
