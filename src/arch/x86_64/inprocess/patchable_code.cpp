#include <algorithm>

#include "arch/x86_64/inprocess/code_map.h"
#include "arch/x86_64/inprocess/route_code.h"
#include "arch/x86_64/inprocess/stack_use.h"

namespace sdt::inprocess {
namespace {

constexpr const char* kCannotMapLandings =
    "the process would not map the pages that its jump needs";

// A hook's jump stays where it is, and control comes back after it.
void take_in(const CodeChange& hook, LoadBias bias, Window& window) {
  const LinkAddr start = hook.address - bias;
  const LinkAddr end = start + hook.expected.size();
  for (std::size_t i = 0; i < hook.bytes.size(); ++i) {
    const std::uint64_t at = (start + i) - window.pieces.front().address;
    if (at < window.bytes.size()) window.bytes[at] = hook.bytes[i];
  }
  for (Piece& piece : window.pieces) {
    if (piece.end() > start && piece.address < end) piece.pin();
    piece.is_entry |= piece.address > start && piece.address <= end;
  }
}

// Marks what it could not map as occupied, and returns whether it mapped all.
bool map_landings(const std::vector<Route>& routes, ProcessLink& link, std::uint32_t module,
                  RangeSet& mapped) {
  RangeSet wanted;
  for (const AddressRange& pages : landing_pages(routes)) {
    for (RuntimeAddr page = pages.start; page < pages.end; page = page + page_size()) {
      const AddressRange one{page, page + page_size()};
      if (!mapped.overlaps(one)) wanted.add(one);
    }
  }
  const std::vector<AddressRange> ranges = wanted.ranges();
  Orders orders;
  for (const AddressRange& range : ranges) orders.push_back(Order::map(range, module));
  const auto results = link.execute(orders);
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    results[i] == SDT_DONE ? mapped.add(ranges[i]) : link.space().occupy(ranges[i]);
  }
  return std::all_of(results.begin(), results.end(), [](auto each) { return each == SDT_DONE; });
}

class X86Code final : public PatchableCode {
 public:
  explicit X86Code(const Module& module) : code_(module) {}

  [[nodiscard]] bool has_wide_nop(LinkAddr marker) const override {
    return code_.has_wide_nop(marker);
  }
  [[nodiscard]] std::optional<std::string> stack_problem(const Site& site) const override {
    return inprocess::stack_problem(code_, site);
  }

  // Routes come first, since they expect a wide NOP that they borrow to be off.
  [[nodiscard]] Diversions divert(const WantedPoints& points, ProcessLink& link,
                                  std::uint32_t module) const override {
    const LoadBias bias = link.new_modules()[module];
    const auto around = [&](LinkAddr point, std::uint64_t margin) {
      const RuntimeAddr at = point + bias;
      return AddressRange{at + -std::min(margin, raw(at)), at + margin};
    };
    WantedRoutes wanted{points.all, points.markers, bias, link.is_injected()};
    std::erase_if(wanted.points, [&](LinkAddr point) { return has_wide_nop(point); });
    Diversions diversions;
    auto routes = place_routes(wanted, link, module);
    if (!routes) {
      for (const LinkAddr point : wanted.points) diversions.failures[point] = kCannotMapLandings;
      routes.emplace();
    }
    for (Route& route : *routes) {
      Diversion& diversion = diversions.all.emplace_back(
          Diversion{reached_by(route), around(route.start(), Window::kAfter + kFarthestReference)});
      diversion.assemble = [route = std::move(route), bias](StubArea& area) {
        return add_route(area, route, bias);
      };
    }
    for (const LinkAddr point : points.all) {
      if (!has_wide_nop(point)) continue;
      diversions.all.push_back({{point}, around(point, Window::kAfter), [=](StubArea& area) {
                                  return add_wide_nop(area, point, bias);
                                }});
    }
    return diversions;
  }

 private:
  // None if their landings cannot be mapped.
  std::optional<std::vector<Route>> place_routes(const WantedRoutes& wanted, ProcessLink& link,
                                                 std::uint32_t module) const {
    const auto window = [&](LinkAddr point, Sight sight) {
      Window seen = code_.window(point, sight);
      for (const CodeChange& hook : link.hooks()) take_in(hook, wanted.bias, seen);
      return seen;
    };
    RangeSet mapped;
    std::optional<std::vector<Route>> routes;
    for (int attempt = 0; !routes && attempt < kMappingAttempts; ++attempt) {
      routes = plan_routes(wanted, window, link.space());
      if (!map_landings(*routes, link, module, mapped)) routes.reset();
    }
    for (const AddressRange& range : mapped.ranges()) link.space().occupy(range);
    return routes;
  }

  CodeMap code_;
};

}  // namespace

std::unique_ptr<PatchableCode> PatchableCode::of(const Module& module) {
  return std::make_unique<X86Code>(module);
}

}  // namespace sdt::inprocess
