#include "report/timeline_size.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace sdt {
namespace {

// About 250 MB, which is the most that Chromium's viewer loads, and slow in Perfetto.
constexpr std::uint64_t kMostItems = 1'000'000;

}  // namespace

void TimelineSize::add(const Event& event) {
  ++items_;
  ++(event.start != nullptr ? slices_[std::bit_width(event.time - event.start->time)]
                            : instants_[event.plan]);
}

std::optional<std::string> TimelineSize::warning(const Question& question) const {
  if (items_ <= kMostItems) return std::nullopt;
  const std::string lead =
      fmt::format("the timeline has {} items, which is too many for a viewer; ", items_);
  if (std::accumulate(slices_.begin(), slices_.end(), std::uint64_t{0}) < items_ / 2) {
    const auto most =
        std::max_element(instants_.begin(), instants_.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; });
    return lead + fmt::format("--where 'probe != \"{}\"' would leave out {} of them",
                              probe_name(most->first->site), most->second);
  }
  std::size_t bits = slices_.size() - 1;
  std::uint64_t kept = 0;
  for (; bits > 1 && kept + slices_[bits] <= kMostItems / 2; --bits) kept += slices_[bits];
  // A filter ends the pairing by names.
  return lead + fmt::format("{}--where 'duration >= {}ns' would keep the {} longest slices",
                            question.pairs || question.has_spans ? "" : "--latency END ",
                            std::uint64_t{1} << std::min<std::size_t>(bits, 63), kept);
}

}  // namespace sdt
