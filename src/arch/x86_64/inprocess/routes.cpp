#include "arch/x86_64/inprocess/routes.h"

#include <algorithm>
#include <utility>

#include "arch/x86_64/inprocess/route_search.h"

namespace sdt::inprocess {
namespace {

struct Attempt {
  Sight sight;
  Licence licence;
  bool is_direct = false;
};

// A marker changes as few bytes as it can, since other tracers probe there too. Points in functions
// come by the thousand, which is too many for a landing page each, so they begin with direct jumps.
constexpr Attempt kAttempts[] = {{Sight::near_flow, Licence::trust_flow, true},
                                 {Sight::near_flow, Licence::move_touchy, true},
                                 {Sight::flow, Licence::move_touchy, true},
                                 {Sight::bytes, Licence::keep_boundaries},
                                 {Sight::flow, Licence::trust_flow},
                                 {Sight::flow, Licence::overwrite_markers},
                                 {Sight::flow, Licence::hop},
                                 {Sight::flow, Licence::move_touchy},
                                 {Sight::flow, Licence::abandon_neighbours}};

// Takes the code up to `point` into the detour that ends the route, which changes no more bytes.
bool extend(Route& route, const Window& window, LinkAddr point) {
  const LinkAddr frontier = route.pieces.back().end();
  const auto detour =
      std::find_if(route.detours.begin(), route.detours.end(),
                   [&](const auto& each) { return each.pieces.back().end() == frontier; });
  const auto at = [&](LinkAddr address) {
    return std::find_if(window.pieces.begin(), window.pieces.end(),
                        [&](const Piece& each) { return each.address == address; });
  };
  const auto first = at(frontier);
  const auto last = at(point);
  if (detour == route.detours.end() || first == window.pieces.end() || last == window.pieces.end())
    return false;
  bool goes_on = detour->pieces.back().goes_on;
  for (auto piece = first; piece <= last; goes_on = piece++->goes_on) {
    const bool is_plain = piece->is_movable() && piece->kind != Piece::Kind::touchy;
    if (!goes_on || piece->is_entry || piece->is_marker || (piece != last && !is_plain))
      return false;
  }
  detour->fires_next = !last->is_movable();
  const auto end = last + (last->is_movable() ? 1 : 0);
  detour->pieces.insert(detour->pieces.end(), first, end);
  route.pieces.insert(route.pieces.end(), first, last + 1);
  const std::uint8_t* bytes = &window.bytes[frontier - window.pieces.front().address];
  for (MachineCode* code : {&route.original, &route.bytes})
    code->insert(code->end(), bytes, bytes + (last->end() - frontier));
  return true;
}

}  // namespace

std::vector<Route> plan_routes(const WantedRoutes& wanted, const WindowSource& windows,
                               const AddressSpace& space) {
  std::vector<Route> routes;
  LandingRoom room(space);
  for (const LinkAddr point : wanted.points) {
    const LinkAddr frontier = routes.empty() ? LinkAddr{} : routes.back().pieces.back().end();
    if (point < frontier) continue;
    std::optional<Sight> seen;
    Window window;
    for (const auto& [sight, licence, is_direct] : kAttempts) {
      if (is_direct && wanted.markers.contains(point)) continue;
      const bool is_new = std::exchange(seen, sight) != sight;
      if (is_new) window = windows(point, sight);
      if (is_new && is_direct && !routes.empty() && extend(routes.back(), window, point)) break;
      auto route = search_route({point, wanted, frontier, room, is_direct}, window, licence);
      if (!route) continue;
      for (const AddressRange& range : ranges_of(*route)) room.take(range);
      routes.push_back(std::move(*route));
      break;
    }
  }
  room.add_spares(routes, wanted.bias);
  return routes;
}

std::vector<LinkAddr> reached_by(const Route& route) {
  std::vector<LinkAddr> reached;
  for (const Detour& detour : route.detours) {
    for (const Piece& piece : detour.pieces) reached.push_back(piece.address);
    if (detour.fires_next) reached.push_back(detour.pieces.back().end());
  }
  return reached;
}

std::vector<AddressRange> landing_pages(const std::vector<Route>& routes) {
  RangeSet pages;
  for (const Route& route : routes) {
    for (const AddressRange& range : ranges_of(route)) pages.add(range.pages());
  }
  return pages.ranges();
}

}  // namespace sdt::inprocess
