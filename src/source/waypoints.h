// The waypoints of a module, as every source arms them.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "hit/ways.h"
#include "query/planner.h"

namespace sdt {

// An instruction has one condition and one frame, whichever ways it is on.
struct WaypointStop {
  Waypoint point;
  std::uint8_t ways = 0;  // of enum hit_way
};

// The module can get no more afterwards.
std::map<LinkAddr, WaypointStop> seal_waypoints(Planner& planner, const ModulePlan& module);

// The sites and waypoints that a budget has not made needless.
std::set<LinkAddr> needed_addresses(Planner& planner, const ModulePlan& module);

// The way whose mark a site takes in place of firing; 0 for none.
std::uint8_t heeded_way(const InFunction& function);

}  // namespace sdt
