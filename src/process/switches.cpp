#include "process/switches.h"

#include <algorithm>
#include <array>

#include "elf/switches.h"

namespace sdt {
namespace {

// The first byte makes the rest a NOP, or `test $imm32, %eax; jmp`.
constexpr std::uint8_t kSwitchOff = 0x66;
constexpr std::uint8_t kSwitchOn = 0xa9;
constexpr std::size_t kJumpStart = 5;
using SwitchCode = std::array<std::uint8_t, 10>;

RuntimeAddr switch_address(const Module& module, const Site& site) {
  return site.address + module.bias.value_or(LoadBias{});
}

SwitchState state_of_code(SwitchCode code) {
  const bool on = code[0] == kSwitchOn;
  if (on) code[0] = kSwitchOff;
  if (!starts_with_wide_nop(code)) return SwitchState::occupied;
  return on ? SwitchState::on : SwitchState::off;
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
  const Bytes jump = module.file->bytes_from(site.address + kJumpStart).first(5);
  if (on && !std::equal(jump.begin(), jump.end(), code.begin() + kJumpStart)) {
    memory.write(address + kJumpStart, jump);
  }
  memory.write(address, std::array{on ? kSwitchOn : kSwitchOff});
}

}  // namespace sdt
