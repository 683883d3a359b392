#include "source/inprocess/address_space.h"

#include <algorithm>

namespace sdt::inprocess {
namespace {

// A null pointer plus an offset must still fault.
constexpr std::uint64_t kLowestCode = 1 << 20;
constexpr std::uint64_t kUserSpaceEnd = HOST_USER_SPACE_END;
constexpr std::uint64_t kStackGuardGap = 1 << 20;
constexpr std::uint64_t kMostStackRoom = 1 << 30;
// Right below a library is where the next mmap goes, and where many one-byte sites land.
constexpr std::uint64_t kPreferredDistance = 96 << 20;

constexpr std::uint64_t minus_or_zero(std::uint64_t a, std::uint64_t b) {
  return a > b ? a - b : 0;
}

}  // namespace

AddressRange AddressRange::pages() const {
  return {RuntimeAddr{page_below(raw(start))}, RuntimeAddr{page_above(raw(end))}};
}

void RangeSet::add(AddressRange range) {
  auto next = ends_.upper_bound(range.start);
  if (next != ends_.begin() && std::prev(next)->second >= range.start) --next;
  for (; next != ends_.end() && next->first <= range.end; next = ends_.erase(next)) {
    range = {std::min(range.start, next->first), std::max(range.end, next->second)};
  }
  ends_.emplace(range.start, range.end);
}

bool RangeSet::overlaps(AddressRange range) const {
  const auto after = ends_.lower_bound(range.end);
  return after != ends_.begin() && std::prev(after)->second > range.start;
}

std::vector<AddressRange> RangeSet::ranges() const {
  std::vector<AddressRange> all;
  all.reserve(ends_.size());
  for (const auto& [start, end] : ends_) all.push_back({start, end});
  return all;
}

AddressSpace::AddressSpace(const std::vector<Mapping>& mappings, std::uint64_t stack_limit) {
  occupied_.add({RuntimeAddr{}, RuntimeAddr{kLowestCode}});
  occupied_.add({RuntimeAddr{kUserSpaceEnd}, RuntimeAddr{UINT64_MAX}});
  for (const Mapping& mapping : mappings) {
    occupied_.add({mapping.start, mapping.end});
    if (mapping.path != "[stack]") continue;
    const std::uint64_t room = std::min(stack_limit, kMostStackRoom) + kStackGuardGap;
    occupy({RuntimeAddr{minus_or_zero(raw(mapping.end), room)}, mapping.end});
  }
}

bool AddressSpace::is_free(AddressRange range) const {
  return range.start < range.end && !occupied_.overlaps(range);
}

std::optional<AddressRange> AddressSpace::find_near(AddressRange code, std::uint64_t size,
                                                    std::uint64_t reach) const {
  size = page_above(size);
  const std::uint64_t wanted =
      page_below(minus_or_zero(raw(code.start), kPreferredDistance + size));
  const std::uint64_t lowest = page_above(minus_or_zero(raw(code.end), reach));
  const std::uint64_t highest = page_below(raw(code.start) + reach);
  std::optional<AddressRange> best;
  std::uint64_t best_distance = UINT64_MAX;
  const std::vector<AddressRange> occupied = occupied_.ranges();
  for (std::size_t i = 0; i + 1 < occupied.size(); ++i) {
    const std::uint64_t start = std::max(raw(occupied[i].end), lowest);
    const std::uint64_t end = std::min(raw(occupied[i + 1].start), highest);
    if (minus_or_zero(end, start) < size) continue;
    std::uint64_t place = std::clamp(wanted, start, end - size);
    const std::uint64_t distance = std::max(place, wanted) - std::min(place, wanted);
    if (place > raw(code.start)) place = end - size;  // the heap may follow the code, and grow
    if (distance >= best_distance) continue;
    best = AddressRange{RuntimeAddr{place}, RuntimeAddr{place + size}};
    best_distance = distance;
  }
  return best;
}

}  // namespace sdt::inprocess
