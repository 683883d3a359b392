#include "source/inprocess/module_patch.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/clock.h"
#include "source/inprocess/route_code.h"

namespace sdt::inprocess {
namespace {

constexpr const char* kNoRoute =
    "no jump fits there and in the code around it; the kernel engine can trace it";
constexpr const char* kNoPairs =
    "the function's entry or one of its exits cannot be patched, so its calls make no pairs; the "
    "kernel engine can trace it";
constexpr const char* kNoWaypoint =
    "a jump that tells its calls from other hits cannot be patched; the kernel engine can trace it";
constexpr const char* kCannotMap = "the process would not map the pages that its jump needs";
constexpr const char* kCannotWrite =
    "the process can write code neither through /proc nor with mprotect";
constexpr const char* kOtherBytes =
    "a breakpoint of another tracer or a debugger lies on it or close by";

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

// The patching of one module in one process. Each step leaves out the points that have failed.
class ModulePatch {
 public:
  ModulePatch(ProcessLink& link, const ModuleSurvey& survey, std::uint32_t module, Planner& planner)
      : link_(link),
        survey_(survey),
        planner_(planner),
        module_(module),
        bias_(link.new_modules()[module]) {
    const bool has_any_off = planner.sites().has_any_off();
    const auto needed =
        has_any_off ? needed_addresses(planner, survey.plan()) : std::set<LinkAddr>{};
    for (const PatchPoint& point : survey.points()) {
      if (has_any_off && !needed.contains(point.address)) continue;
      failures_[&point] = point.obstacle.empty() ? kNoRoute : point.obstacle;
      if (point.obstacle.empty()) points_[point.address] = &point;
    }
  }

  WrittenPatches apply(PatchWatch& watch) {
    const std::vector<Route> routes = points_.empty() ? std::vector<Route>{} : place_routes();
    withhold_sites(routes);
    if (!points_.empty()) write_patches(write_stubs(routes), watch);
    for (const auto& [point, failure] : failures_) {
      if (failure.empty()) continue;
      for (const SitePlan* plan : point->sites) planner_.skip(*plan, failure);
      if (point->waypoint && (point->waypoint->ways >> HIT_WAY_TAIL_SHIFT) != 0) {
        planner_.warn_once(
            survey_.code().file().path() +
            ": a function that others end by jumping to cannot be patched wholly, so "
            "some of their returns may be missed; the kernel engine can trace them");
      }
    }
    for (const auto& [plan, reason] : withheld_) planner_.skip(*plan, reason);
    return std::move(written_);
  }

 private:
  struct Patch {
    CodeChange change;
    std::vector<const PatchPoint*> points;
  };

  struct Assembly {
    MachineCode code;
    std::vector<CodeChange> landings;
    std::vector<Patch> patches;
  };

  void fail_all(const std::string& reason) {
    for (const auto& [address, point] : points_) failures_[point] = reason;
  }

  // A site whose hits would mislead without a point that has no route is left out too.
  void withhold_sites(const std::vector<Route>& routes) {
    std::set<LinkAddr> missing;
    for (const auto& [point, failure] : failures_) {
      if (!point->has_wide_nop || !point->obstacle.empty()) missing.insert(point->address);
    }
    for (const Route& route : routes) {
      for (const LinkAddr address : reached_by(route)) missing.erase(address);
    }
    const auto is_half_of_call = [](const SitePlan& plan) {
      return (plan.site.kind == SiteKind::entry || plan.site.kind == SiteKind::exit) &&
             !plan.site.in_function.is_inlined &&
             (plan.role != Role::single || plan.program->pairing.frame);
    };
    std::set<std::pair<QuestionId, LinkAddr>> broken;
    for (const SitePlan& plan : survey_.plan().sites) {
      if (is_half_of_call(plan) && missing.contains(plan.site.address))
        broken.emplace(plan.question, plan.site.in_function.start);
    }
    const auto is_missing = [&](const Waypoint& each) { return missing.contains(each.address); };
    for (const SitePlan& plan : survey_.plan().sites) {
      const InFunction& function = plan.site.in_function;
      if (is_half_of_call(plan) && broken.contains({plan.question, function.start})) {
        withheld_[&plan] = kNoPairs;
      } else if (std::any_of(function.loop_backs.begin(), function.loop_backs.end(), is_missing) ||
                 std::any_of(function.joins.begin(), function.joins.end(), is_missing)) {
        withheld_[&plan] = kNoWaypoint;
      }
    }
  }

  [[nodiscard]] StubSite stub_site(const SitePlan& plan, const StubLinks& links) const {
    const InFunction& function = plan.site.in_function;
    sdt_site header{.id = raw(plan.id)};
    header.address = raw(plan.site.address + bias_);
    // An agent that is injected has a journal and a guardian in place of this.
    if (links.patched_byte && !link_.is_injected()) header.patched_byte = raw(*links.patched_byte);
    header.byte_when_off = links.byte_when_off;
    header.byte_when_on = links.byte_when_on;
    if (const auto& semaphore = plan.site.semaphore)
      header.semaphore = raw(semaphore->address + bias_);
    if (const Segment* constants = survey_.constants()) {
      header.constants_start = raw(constants->start + bias_);
      header.constants_end = header.constants_start + constants->file_size;
    }
    header.frame_offset = function.frame_offset;
    header.ways = heeded_way(function);
    return {header, plan.program->steps, function.condition,
            planner_.question(plan.question).kept_bytes != 0};
  }

  [[nodiscard]] StubCode stub_of(const PatchPoint& point, const StubLinks& links) const {
    Stub stub{.keeps_flags = !point.has_wide_nop, .needs_agent = planner_.options().has_budget};
    for (const SitePlan* plan : point.sites) {
      if (!withheld_.contains(plan)) stub.sites.push_back(stub_site(*plan, links));
    }
    const auto add_waypoint = [&](unsigned ways, Condition condition) {
      sdt_site header{
          .frame_offset = static_cast<std::uint32_t>(point.waypoint->point.frame_offset),
          .ways = static_cast<std::uint8_t>(ways)};
      if (ways != 0) stub.sites.push_back({header, {}, condition});
    };
    if (const auto& stop = point.waypoint) {
      const unsigned always =
          stop->point.condition == Condition::always ? 0xffU : unsigned{HIT_WAYS_OF_ENTRIES};
      add_waypoint(stop->ways & always, Condition::always);
      add_waypoint(stop->ways & ~always, stop->point.condition);
    }
    for (StubSite& site : stub.sites) site.header.stack_shift = links.follows_call ? 8 : 0;
    return stub.sites.empty() ? StubCode{} : assemble_stub(stub, link_.report().agent);
  }

  // Marks what it could not map as occupied, and returns whether it mapped all.
  bool map_landings(const std::vector<Route>& routes, RangeSet& mapped) {
    RangeSet wanted;
    for (const AddressRange& pages : landing_pages(routes)) {
      for (RuntimeAddr page = pages.start; page < pages.end; page = page + kCodePageSize) {
        const AddressRange one{page, page + kCodePageSize};
        if (!mapped.overlaps(one)) wanted.add(one);
      }
    }
    const std::vector<AddressRange> ranges = wanted.ranges();
    Orders orders;
    for (const AddressRange& range : ranges) orders.push_back(Order::map(range, module_));
    const auto results = link_.execute(orders);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      results[i] == SDT_DONE ? mapped.add(ranges[i]) : space_.occupy(ranges[i]);
    }
    return std::all_of(results.begin(), results.end(), [](auto each) { return each == SDT_DONE; });
  }

  std::vector<Route> place_routes() {
    WantedRoutes wanted{.bias = bias_, .is_live = link_.is_injected()};
    for (const auto& [address, point] : points_) {
      if (point->has_wide_nop) continue;
      wanted.points.insert(address);
      const auto is_marker = [](const SitePlan* plan) {
        return plan->site.kind == SiteKind::marker;
      };
      if (std::any_of(point->sites.begin(), point->sites.end(), is_marker))
        wanted.markers.insert(address);
    }
    const auto window = [this](LinkAddr point, Sight sight) {
      Window seen = survey_.code().window(point, sight);
      for (const CodeChange& hook : link_.hooks()) take_in(hook, bias_, seen);
      return seen;
    };
    const auto plan = [&] { return plan_routes(wanted, window, space_); };
    RangeSet mapped;
    std::vector<Route> routes = plan();
    for (int attempt = 1; !map_landings(routes, mapped); ++attempt) {
      if (attempt == kMappingAttempts) {
        for (const LinkAddr point : wanted.points) failures_[points_[point]] = kCannotMap;
        routes.clear();
        break;
      }
      routes = plan();
    }
    for (const AddressRange& range : mapped.ranges()) space_.occupy(range);
    return routes;
  }

  // Routes come first, since they expect a wide NOP that they borrow to be off.
  [[nodiscard]] Assembly assemble(const std::vector<Route>& routes, RuntimeAddr start) const {
    std::vector<Patch> patches;
    std::vector<const PatchPoint*> served;
    RouteCode code(start, bias_, [&](LinkAddr address, const StubLinks& links) {
      const auto found = points_.find(address);
      return found != points_.end() ? stub_of(*served.emplace_back(found->second), links)
                                    : StubCode{};
    });
    const auto add = [&](CodeChange change) {
      patches.push_back({std::move(change), std::exchange(served, {})});
    };
    for (const Route& route : routes) add(code.add(route));
    for (const auto& [address, point] : points_) {
      if (point->has_wide_nop) add(code.add_wide_nop(address));
    }
    return {code.code(), code.landings(), std::move(patches)};
  }

  // Returns the patches that lead to them.
  std::vector<Patch> write_stubs(const std::vector<Route>& routes) {
    const RuntimeAddr first = points_.begin()->first + bias_;
    const std::size_t size = assemble(routes, first + -raw(first) % 16).code.size();
    if (size == 0) return {};
    const std::uint64_t margin = Window::kAfter + (routes.empty() ? 0 : kFarthestReference);
    const AddressRange reach{first + -std::min(margin, raw(first)),
                             points_.rbegin()->first + bias_ + margin};
    const auto start = link_.map_near(reach, size + sizeof written_.number, module_);
    if (!start) {
      fail_all("the process has no room for stubs within a jump's reach of it");
      return {};
    }
    Assembly assembly = assemble(routes, *start);
    written_.seal = *start + assembly.code.size();
    const Bytes number = memory_of(written_.number = monotonic_now());
    assembly.code.insert(assembly.code.end(), number.begin(), number.end());
    Orders orders{Order::write({*start, {}, std::move(assembly.code)})};
    for (const CodeChange& landing : assembly.landings) orders.push_back(Order::write(landing));
    if (link_.obeys(orders)) return std::move(assembly.patches);
    fail_all(kCannotWrite);
    return {};
  }

  void write_patches(const std::vector<Patch>& patches, PatchWatch& watch) {
    Orders orders;
    for (const Patch& patch : patches) orders.push_back(Order::write(patch.change));
    const auto results = link_.execute(orders);
    Orders semaphores;
    for (std::size_t i = 0; i < patches.size(); ++i) {
      const auto& [change, points] = patches[i];
      const char* failure = results[i] == SDT_OTHER_BYTES ? kOtherBytes : kCannotWrite;
      for (const PatchPoint* point : points)
        failures_[point] = results[i] == SDT_DONE ? "" : failure;
      if (results[i] != SDT_DONE) continue;
      WrittenPatch& written = written_.patches.emplace_back(WrittenPatch{change});
      for (const PatchPoint* point : points) add_point(*point, written);
      for (const RuntimeAddr semaphore : written.semaphores)
        semaphores.push_back(Order::raise(semaphore, change.address));
      // A wide NOP is no other tracer's place.
      if (!points.front()->has_wide_nop && !points.front()->sites.empty())
        watch.add(link_.pid(), change, probe_name(points.front()->sites.front()->site));
    }
    link_.execute(semaphores);
  }

  void add_point(const PatchPoint& point, WrittenPatch& patch) const {
    patch.points.push_back(point.address);
    for (const SitePlan* plan : point.sites) {
      if (const auto& its = plan->site.semaphore) patch.semaphores.push_back(its->address + bias_);
    }
  }

  ProcessLink& link_;
  AddressSpace& space_ = link_.space();
  const ModuleSurvey& survey_;
  Planner& planner_;
  WrittenPatches written_{&survey_.plan()};
  std::uint32_t module_;
  LoadBias bias_;
  std::map<LinkAddr, const PatchPoint*> points_;       // those without an obstacle
  std::map<const PatchPoint*, std::string> failures_;  // empty once its patch is in place
  std::map<const SitePlan*, const char*> withheld_;
};

}  // namespace

WrittenPatches patch_module(ProcessLink& link, const ModuleSurvey& survey, std::uint32_t module,
                            Planner& planner, PatchWatch& watch) {
  return ModulePatch(link, survey, module, planner).apply(watch);
}

}  // namespace sdt::inprocess
