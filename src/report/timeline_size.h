// Notices a timeline that is too large for a viewer, and finds what would thin it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>

#include "query/event.h"

namespace sdt {

class TimelineSize {
 public:
  void add(const Event& event);
  [[nodiscard]] std::optional<std::string> warning(const Question& question) const;

 private:
  std::uint64_t items_ = 0;
  std::array<std::uint64_t, 65> slices_{};  // by the bits of their durations
  std::unordered_map<const SitePlan*, std::uint64_t> instants_;
};

}  // namespace sdt
