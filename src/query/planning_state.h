// What the planners of a run's questions share.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "query/planner.h"

namespace sdt {

struct PlanningState {
  // Gives the first few distinct warnings of a run.
  void warn_of_site(const std::string& text);
  void record_skip(SkippedSites skipped);

  PlanOptions options;
  SiteTable sites;
  std::vector<hit_test> tests;
  std::size_t scope_count = 0;
  bool is_confirmed = false;
  KernelAbilities kernel = KernelAbilities::running();
  std::vector<SkippedSites> untold_skips;
  std::uint64_t skipped_count = 0;
  std::set<std::string> warnings;
  std::set<std::string_view> caveats;
};

}  // namespace sdt
