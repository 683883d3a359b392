#include "source/inprocess/process_link.h"

#include <sys/resource.h>

#include <algorithm>

namespace sdt::inprocess {

constexpr std::uint64_t kRoomForHeap = 64 << 20;

bool ProcessLink::obeys(const Orders& orders) {
  const auto results = execute(orders);
  return std::all_of(results.begin(), results.end(), [](auto each) { return each == SDT_DONE; });
}

AddressSpace& ProcessLink::space() {
  if (space_) return *space_;
  rlimit stack{.rlim_cur = RLIM_INFINITY};
  ::prlimit(raw(pid_), RLIMIT_STACK, nullptr, &stack);
  const std::vector<Mapping> mappings = read_mappings(pid_);
  AddressSpace& space = space_.emplace(mappings, stack.rlim_cur);
  // A page right behind the heap would make sbrk fail.
  RuntimeAddr heap_end = heap_start(pid_);
  for (const Mapping& mapping : mappings) {
    if (mapping.path == "[heap]") heap_end = mapping.end;
  }
  space.occupy({heap_end, heap_end + kRoomForHeap});
  return space;
}

std::optional<RuntimeAddr> ProcessLink::map_near(AddressRange code, std::uint64_t size,
                                                 std::uint32_t module) {
  for (int attempt = 0; attempt < kMappingAttempts; ++attempt) {
    const auto pages = space().find_near(code, size);
    if (!pages) break;
    space().occupy(*pages);
    if (obeys({Order::map(*pages, module)})) return pages->start;
  }
  return std::nullopt;
}

bool ProcessLink::hook(std::span<const CodeChange> jumps) {
  Orders orders;
  for (const CodeChange& jump : jumps) orders.push_back(Order::write(jump));
  const std::size_t before = hooks_.size();
  const auto results = execute(orders);
  for (std::size_t i = 0; i < jumps.size(); ++i) {
    if (results[i] == SDT_DONE) hooks_.push_back(jumps[i]);
  }
  return hooks_.size() == before + jumps.size();
}

}  // namespace sdt::inprocess
