// Notices durations that are mostly the cost of the probes that measure them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "source/source.h"

namespace sdt {

class ProbeCostCheck {
 public:
  void add(const SitePlan& start, std::uint64_t duration, std::uint64_t count = 1);
  void add(const SitePlan& start, const Histogram& durations);

  // Once there is something to say, and never again.
  std::optional<std::string> take_warning(Engine engine);

 private:
  using Octaves = std::array<std::uint64_t, 65>;  // by the bits of a duration

  std::unordered_map<const SitePlan*, Octaves> counts_;
  bool has_warned_ = false;
};

// Advice where the kernel's probes have taken a large part of a run that the other engine could
// make.
std::optional<std::string> advice_on_traps(const SiteTable& sites, std::uint64_t traps,
                                           std::uint64_t duration);

}  // namespace sdt
