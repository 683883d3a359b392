// The ten-byte NOP of markers and switches. The included header describes it.
#pragma once

#include <sdt/detail/wide_nop.h>

#include "base/byte_reader.h"

namespace sdt {

constexpr std::uint8_t kWideNopOff = SDT_WIDE_NOP_OFF_;
constexpr std::uint8_t kWideNopOn = SDT_WIDE_NOP_ON_;
constexpr int kWideNopJumpAt = SDT_WIDE_NOP_JUMP_AT_;
constexpr int kWideNopSize = SDT_WIDE_NOP_SIZE_;

// Whatever its last five bytes hold.
inline bool starts_with_wide_nop(Bytes code, std::uint8_t first = kWideNopOff) {
  return code.size() >= kWideNopSize && SDT_IS_WIDE_NOP_(code, first);
}

inline bool starts_with_switch(Bytes code) {
  return starts_with_wide_nop(code) && code[kWideNopJumpAt] == SDT_WIDE_NOP_JUMP_;
}

}  // namespace sdt
