// What patching needs to know of a file, worked out once for all the processes that load it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "query/planner.h"
#include "source/inprocess/host_code.h"
#include "source/waypoints.h"

namespace sdt::inprocess {

// The planned sites at one address.
struct PatchPoint {
  LinkAddr address{};
  bool has_wide_nop = false;
  std::vector<const SitePlan*> sites;  // in firing order
  std::optional<WaypointStop> waypoint;
  std::string obstacle;  // why it can be patched in no process; mostly empty
};

class ModuleSurvey {
 public:
  ModuleSurvey(Planner& planner, const ModulePlan& plan);
  ModuleSurvey(const ModuleSurvey&) = delete;
  ModuleSurvey& operator=(const ModuleSurvey&) = delete;

  [[nodiscard]] const PatchableCode& code() const { return *code_; }
  [[nodiscard]] const std::vector<PatchPoint>& points() const { return points_; }  // by address

  [[nodiscard]] const ModulePlan& plan() const { return plan_; }

  // The segment with the string literals; null where there is none.
  [[nodiscard]] const Segment* constants() const { return constants_; }

 private:
  [[nodiscard]] std::string obstacle_to(const PatchPoint& point) const;

  const ElfFile& file_;
  const ModulePlan& plan_;
  std::unique_ptr<PatchableCode> code_;
  std::vector<PatchPoint> points_;
  const Segment* constants_ = nullptr;
  bool relocates_text_ = false;
};

}  // namespace sdt::inprocess
