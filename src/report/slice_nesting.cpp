#include "report/slice_nesting.h"

#include <algorithm>

namespace sdt {

bool SliceNesting::add(std::uint64_t thread, std::uint64_t start, std::uint64_t end) {
  constexpr std::size_t kMostSlices = 1 << 18;
  constexpr std::size_t kMostThreads = 1 << 16;
  if (outermost_.size() == kMostThreads && !outermost_.contains(thread)) return false;
  std::deque<Slice>& slices = outermost_[thread];
  const auto held = std::partition_point(slices.begin(), slices.end(),
                                         [start](const Slice& each) { return each.start < start; });
  if ((held != slices.begin() && held[-1].end > start) ||
      (!slices.empty() && slices.back().end > end)) {
    return false;
  }
  slices.erase(held, slices.end());
  slices.push_back({start, end});
  if (slices.size() > kMostSlices) {
    slices[1].start = slices[0].start;
    slices.pop_front();
  }
  return true;
}

}  // namespace sdt
