#include "process/switches.h"

#include <array>

#include "arch/processor.h"
#include "elf/switches.h"

namespace sdt {
namespace {

using SwitchCode = std::vector<std::uint8_t>;

RuntimeAddr switch_address(const Module& module, const Site& site) {
  return site.address + module.bias.value_or(LoadBias{});
}

SwitchCode code_when(bool is_on, const Module& module, const Site& site) {
  const auto distance = site.switched_code.value_or(site.address) - site.address;
  return processor_of(module.file->machine())
      .switch_code(static_cast<std::int64_t>(distance), is_on);
}

}  // namespace

SwitchState read_switch(const ProcessMemory& memory, const Module& module, const Site& site) {
  const bool is_flag = is_flag_switch(*module.file, site);
  SwitchCode head(is_flag ? 1 : processor_of(module.file->machine()).switch_head_size);
  memory.read(switch_address(module, site), head);
  if (is_flag) return head[0] != 0 ? SwitchState::on : SwitchState::off;
  if (as_text(code_when(true, module, site)).starts_with(as_text(head))) return SwitchState::on;
  const bool is_off = as_text(code_when(false, module, site)).starts_with(as_text(head));
  return is_off ? SwitchState::off : SwitchState::occupied;
}

void set_switch(const ProcessMemory& memory, const Module& module, const Site& site, bool on) {
  const RuntimeAddr address = switch_address(module, site);
  if (is_flag_switch(*module.file, site)) {
    memory.write(address, std::array{static_cast<std::uint8_t>(on)});
    return;
  }
  const SwitchState state = read_switch(memory, module, site);
  if (state == SwitchState::occupied) {
    throw Error({.subject = probe_name(site),
                 .cause = "a breakpoint of a debugger or tracer lies on this switch",
                 .remedy = "remove the breakpoint, then try again"});
  }
  if (on == (state == SwitchState::on)) return;
  const Processor& processor = processor_of(module.file->machine());
  const SwitchCode code = code_when(on, module, site);
  // A uprobe that has come and gone may have left other bytes behind the head, where none runs
  // them.
  if (const Bytes rest = Bytes(code).subspan(processor.switch_head_size); on && !rest.empty())
    memory.write(address + processor.switch_head_size, rest);
  // The kernel stores one unit at once, and does what the caches need.
  memory.write(address, Bytes(code).first(processor.code_unit));
}

}  // namespace sdt
