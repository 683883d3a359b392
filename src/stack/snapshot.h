#pragma once

#include <array>
#include <cstdint>

#include "base/byte_reader.h"

namespace sdt {

constexpr std::size_t kStackRegisterCount = 17;

// What an engine captures of a thread at a hit.
struct StackSnapshot {
  // By x86-64's DWARF numbers, for an i386 thread too: ax dx cx bx si di bp sp r8 ... r15 ip.
  std::array<std::uint64_t, kStackRegisterCount> registers{};
  Bytes bytes;  // from the stack pointer up
};

}  // namespace sdt
