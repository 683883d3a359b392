// What can be turned on in a live process: a marker's semaphore, or the sites of a switch.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "catalog/selector.h"
#include "process/memory.h"

namespace sdt {

struct Control {
  const Module* module = nullptr;
  std::vector<const Site*> sites;  // of one name
  std::optional<RuntimeAddr>
      semaphore;  // none for a switch, or a marker that the program never tests

  [[nodiscard]] const Site& site() const { return *sites.front(); }
  [[nodiscard]] bool is_switch() const { return site().kind == SiteKind::code_switch; }
  [[nodiscard]] bool can_toggle() const { return semaphore || is_switch(); }
};

struct ControlState {
  std::string_view state;  // "on", "off"; of a switch also "mixed", "occupied"; else "no semaphore"
  std::uint16_t value = 0;  // of the semaphore
};

// They point into `selected`. Sites with a problem are left out.
std::vector<Control> find_controls(const std::vector<ModuleSites>& selected);

ControlState read_control(const ProcessMemory& memory, const Control& control);
void set_control(const ProcessMemory& memory, const Control& control, bool on);

}  // namespace sdt
