// The search for one point's route.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "arch/x86_64/inprocess/landings.h"
#include "arch/x86_64/inprocess/routes.h"

namespace sdt::inprocess {

// What a search may resort to. Each allows all that those before it do.
enum class Licence : std::uint8_t {
  keep_boundaries,    // wherever control arrives, it finds the code that it expects
  trust_flow,         // an instruction that is no entry may be overwritten
  overwrite_markers,  // even a marker, which no other tracer can then probe safely
  hop,                // through a short jump, or through relays
  move_touchy,
  abandon_neighbours,  // other points may go without a route
};

struct RouteRequest {
  LinkAddr point{};
  const WantedRoutes& wanted;
  LinkAddr frontier{};  // what lies below belongs to other routes
  const LandingRoom& room;
  bool is_direct = false;  // no jump may borrow its distance
};

// The one with the fewest detours.
std::optional<Route> search_route(const RouteRequest& request, const Window& window,
                                  Licence licence);

}  // namespace sdt::inprocess
