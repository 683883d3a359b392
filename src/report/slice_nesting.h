// Which slices a trace viewer can draw on their thread's own track: those that cross no other.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>

namespace sdt {

class SliceNesting {
 public:
  // A thread's slices must come in the order of their ends. True if it has its place on the track.
  bool add(std::uint64_t thread, std::uint64_t start, std::uint64_t end);

 private:
  struct Slice {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  // Those that no other holds, in order. Where there are too many, the oldest two become one.
  std::unordered_map<std::uint64_t, std::deque<Slice>> outermost_;
};

}  // namespace sdt
