#include "source/waypoints.h"

namespace sdt {
namespace {

void for_each_waypoint(const InFunction& function, const auto& visit) {
  for (const Waypoint& jump : function.loop_backs) visit(jump, HIT_WAY_LOOPS);
  for (const Waypoint& jump : function.joins) visit(jump, HIT_WAY_JOINS);
  if (function.fresh_call) visit(*function.fresh_call, HIT_WAY_FRESH_CALL);
}

}  // namespace

std::map<LinkAddr, WaypointStop> seal_waypoints(Planner& planner, const ModulePlan& module) {
  std::map<LinkAddr, WaypointStop> stops;
  const auto add = [&](const Waypoint& point, unsigned way) {
    stops.try_emplace(point.address, WaypointStop{point}).first->second.ways |= way;
  };
  for (const SitePlan& plan : module.sites) for_each_waypoint(plan.site.in_function, add);
  for (const TailWaypoint& each : planner.seal(module)) {
    add(each.point, 1U << (HIT_WAY_TAIL_SHIFT + static_cast<int>(each.way)));
  }
  return stops;
}

std::set<LinkAddr> needed_addresses(Planner& planner, const ModulePlan& module) {
  std::set<LinkAddr> needed;
  for (const SitePlan& plan : module.sites) {
    if (planner.sites().is_off(plan)) continue;
    needed.insert(plan.site.address);
    for_each_waypoint(plan.site.in_function, [&](const Waypoint& point, unsigned /*way*/) {
      needed.insert(point.address);
    });
  }
  if (planner.ignores_tail_calls()) return needed;
  for (const TailWaypoint& each : planner.seal(module)) needed.insert(each.point.address);
  return needed;
}

std::uint8_t heeded_way(const InFunction& function) {
  return !function.joins.empty() ? HIT_WAY_JOINS : !function.loop_backs.empty() ? HIT_WAY_LOOPS : 0;
}

}  // namespace sdt
