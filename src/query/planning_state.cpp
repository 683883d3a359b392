#include "query/planning_state.h"

#include <tuple>

#include "base/messages.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxSiteWarnings = 20;
constexpr std::size_t kMaxUntoldSkips = 100000;

}  // namespace

void PlanningState::warn_of_site(const std::string& text) {
  if (warnings.size() > kMaxSiteWarnings || !warnings.insert(text).second) return;
  warn(warnings.size() > kMaxSiteWarnings
           ? "further warnings about sites are not shown; sdt-list shows each site's"
           : text);
}

void PlanningState::record_skip(SkippedSites skipped) {
  skipped_count += skipped.count;
  const auto kind = [](const SkippedSites& each) {
    return std::tie(each.probe, each.file, each.reason);
  };
  if (!untold_skips.empty() && kind(untold_skips.back()) == kind(skipped)) {
    untold_skips.back().count += skipped.count;
  } else if (untold_skips.size() < kMaxUntoldSkips) {
    untold_skips.push_back(std::move(skipped));
  }
}

}  // namespace sdt
