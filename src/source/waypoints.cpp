#include "source/waypoints.h"

namespace sdt {

std::map<LinkAddr, WaypointStop> seal_waypoints(Planner& planner, const ModulePlan& module) {
  std::map<LinkAddr, WaypointStop> stops;
  const auto add = [&](const Waypoint& point, unsigned way) {
    stops.try_emplace(point.address, WaypointStop{point}).first->second.ways |= way;
  };
  for (const SitePlan& plan : module.sites) {
    const InFunction& function = plan.site.in_function;
    for (const Waypoint& jump : function.loop_backs) add(jump, HIT_WAY_LOOPS);
    for (const Waypoint& jump : function.joins) add(jump, HIT_WAY_JOINS);
    if (function.fresh_call) add(*function.fresh_call, HIT_WAY_FRESH_CALL);
  }
  for (const TailWaypoint& each : planner.seal(module)) {
    add(each.point, 1U << (HIT_WAY_TAIL_SHIFT + static_cast<int>(each.way)));
  }
  return stops;
}

std::uint8_t heeded_way(const InFunction& function) {
  return !function.joins.empty() ? HIT_WAY_JOINS : !function.loop_backs.empty() ? HIT_WAY_LOOPS : 0;
}

}  // namespace sdt
