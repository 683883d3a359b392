// The content of a chunk of records: items that each start with a code. A chunk depends on no other
// chunk of records, so damage to one costs only that one.
#pragma once

#include <cstdint>

namespace sdt::recording {

enum ItemCode : std::uint8_t {
  kThreadItem,  // pid, tid: whose hits follow
  kBreakItem,   // tid, or 0 for all: its open starts will get no end
  kLossItem,    // a hit_loss, and how many more there have been
  // A hit has the code kFirstHitItem + 2 * site, plus 1 if a state for each value follows its time.
  kFirstHitItem = 4,
};

constexpr std::size_t kLongestVarint = 10;

inline char* put_varint(std::uint64_t number, char* out) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

// Small differences of either sign become small numbers.
inline std::uint64_t zigzag(std::uint64_t difference) {
  return difference << 1 ^ (0 - (difference >> 63));
}
inline std::uint64_t unzigzag(std::uint64_t number) { return number >> 1 ^ (0 - (number & 1)); }

}  // namespace sdt::recording
