#include "process/switches.h"

#include <algorithm>
#include <array>

#include "arch/x86_64/wide_nop.h"
#include "elf/switches.h"

namespace sdt {
namespace {

using SwitchCode = std::array<std::uint8_t, kWideNopSize>;

RuntimeAddr switch_address(const Module& module, const Site& site) {
  return site.address + module.bias.value_or(LoadBias{});
}

SwitchState state_of_code(SwitchCode code) {
  if (starts_with_wide_nop(code, kWideNopOn)) return SwitchState::on;
  return starts_with_wide_nop(code) ? SwitchState::off : SwitchState::occupied;
}

}  // namespace

SwitchState read_switch(const ProcessMemory& memory, const Module& module, const Site& site) {
  SwitchCode code{};
  if (is_flag_switch(*module.file, site)) {
    memory.read(switch_address(module, site), std::span(code).first(1));
    return code[0] != 0 ? SwitchState::on : SwitchState::off;
  }
  memory.read(switch_address(module, site), code);
  return state_of_code(code);
}

void set_switch(const ProcessMemory& memory, const Module& module, const Site& site, bool on) {
  const RuntimeAddr address = switch_address(module, site);
  if (is_flag_switch(*module.file, site)) {
    memory.write(address, std::array{static_cast<std::uint8_t>(on)});
    return;
  }
  SwitchCode code{};
  memory.read(address, code);
  const SwitchState state = state_of_code(code);
  if (state == SwitchState::occupied) {
    throw Error({.subject = probe_name(site),
                 .cause = "a breakpoint of a debugger or tracer lies on this switch",
                 .remedy = "remove the breakpoint, then try again"});
  }
  if (on == (state == SwitchState::on)) return;
  // A uprobe that has come and gone may have left other bytes in the place of the jump.
  const Bytes jump = module.file->bytes_from(site.address + kWideNopJumpAt).first(5);
  if (on && !std::equal(jump.begin(), jump.end(), code.begin() + kWideNopJumpAt)) {
    memory.write(address + kWideNopJumpAt, jump);
  }
  memory.write(address, std::array{on ? kWideNopOn : kWideNopOff});
}

}  // namespace sdt
