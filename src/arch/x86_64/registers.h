// x86-64's registers, by the numbers that DWARF gives them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sdt::x86_64 {

enum RegisterNumber : std::uint8_t {
  kAx,
  kDx,
  kCx,
  kBx,
  kSi,
  kDi,
  kBp,
  kSp,
  kR8,
  kR9,
  kR10,
  kR11,
  kR12,
  kR13,
  kR14,
  kR15,
  kIp,
  kXmm0,
  kXmm15 = kXmm0 + 15,
};

// As the kernel's pt_regs has them.
inline constexpr std::array<std::string_view, kIp> kRegisterNames = {
    "ax", "dx", "cx",  "bx",  "si",  "di",  "bp",  "sp",
    "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"};

}  // namespace sdt::x86_64
