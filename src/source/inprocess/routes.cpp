#include "source/inprocess/routes.h"

#include "source/inprocess/route_search.h"

namespace sdt::inprocess {

std::vector<Route> plan_routes(const std::set<LinkAddr>& markers, const WindowSource& windows,
                               LoadBias bias, const AddressSpace& space) {
  std::vector<Route> routes;
  LandingRoom room(space);
  for (const LinkAddr marker : markers) {
    const LinkAddr frontier = routes.empty() ? LinkAddr{} : routes.back().pieces.back().end();
    if (marker < frontier) continue;
    Window window;
    for (const Licence licence :
         {Licence::keep_boundaries, Licence::trust_flow, Licence::overwrite_markers, Licence::hop,
          Licence::move_touchy, Licence::abandon_neighbours}) {
      if (licence <= Licence::trust_flow) window = windows(marker, licence == Licence::trust_flow);
      auto route = search_route({marker, markers, frontier, bias, room}, window, licence);
      if (!route) continue;
      for (const AddressRange& range : ranges_of(*route)) room.take(range);
      routes.push_back(std::move(*route));
      break;
    }
  }
  room.add_spares(routes, bias);
  return routes;
}

std::vector<AddressRange> landing_pages(const std::vector<Route>& routes) {
  RangeSet pages;
  for (const Route& route : routes) {
    for (const AddressRange& range : ranges_of(route)) pages.add(range.pages());
  }
  return pages.ranges();
}

}  // namespace sdt::inprocess
