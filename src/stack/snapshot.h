#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/byte_reader.h"
#include "hit/program.h"

namespace sdt {

constexpr std::size_t kStackRegisterCount = HIT_ZERO;

// What an engine captures of a thread at a hit.
struct StackSnapshot {
  // As hit programs number them, for an i386 thread too. The last is the instruction's address.
  std::array<std::uint64_t, kStackRegisterCount> registers{};
  Bytes bytes;  // from the stack pointer up
  bool has_no_frame = false;

  static StackSnapshot of(const hit_snapshot& taken, Bytes bytes) {
    return {std::to_array(taken.registers), bytes,
            HIT_HAS_LINK_REGISTER && (taken.flags & HIT_HAS_NO_FRAME) != 0};
  }
};

}  // namespace sdt
