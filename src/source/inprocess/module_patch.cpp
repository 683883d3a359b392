#include "source/inprocess/module_patch.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "base/clock.h"

namespace sdt::inprocess {
namespace {

constexpr const char* kNoRoute =
    "no jump fits there and in the code around it; the kernel engine can trace it";
constexpr const char* kNoPairs =
    "the function's entry or one of its exits cannot be patched, so its calls make no pairs; the "
    "kernel engine can trace it";
constexpr const char* kNoWaypoint =
    "a jump that tells its calls from other hits cannot be patched; the kernel engine can trace it";
constexpr const char* kNoRoom =
    "the process has no room for stubs within a jump's reach of it; the kernel engine can trace it";
constexpr const char* kCannotWrite =
    "the process can write code neither through /proc nor with mprotect";
constexpr const char* kOtherBytes =
    "a breakpoint of another tracer or a debugger lies on it or close by";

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
    const std::vector<Diversion> diversions = divert();
    if (!diversions.empty()) place(diversions);
    withhold_sites();
    for (const Region& region : regions_) write_patches(write_stubs(region), watch);
    for (const auto& [point, failure] : failures_) {
      if (failure.empty()) continue;
      for (const SitePlan* plan : point->sites) planner_.skip(*plan, failure);
      if (point->waypoint && (point->waypoint->ways >> HIT_WAY_TAIL_SHIFT) != 0) {
        planner_.warn_once(
            survey_.plan().module.file->path() +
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

  using Group = std::span<const Diversion>;

  // Pages that have been mapped for a group's stubs.
  struct Region {
    Group group;
    RuntimeAddr start{};
  };

  void fail(Group group, const char* reason) {
    for (const Diversion& diversion : group) {
      for (const LinkAddr address : diversion.reached) {
        if (const auto found = points_.find(address); found != points_.end())
          failures_[found->second] = reason;
      }
    }
  }

  // A site whose hits would mislead without a point that has no route is left out too.
  void withhold_sites() {
    std::set<LinkAddr> missing;
    for (const auto& [point, failure] : failures_) missing.insert(point->address);
    for (const Region& region : regions_) {
      for (const Diversion& diversion : region.group) {
        for (const LinkAddr address : diversion.reached) {
          if (points_.contains(address)) missing.erase(address);
        }
      }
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
    if (links.patched_unit && !link_.is_injected()) header.patched_unit = raw(*links.patched_unit);
    header.unit_when_off = links.unit_when_off;
    header.unit_when_on = links.unit_when_on;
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
    for (StubSite& site : stub.sites)
      site.header.stack_shift = links.follows_call ? host_processor().return_address_size : 0;
    return stub.sites.empty() ? StubCode{} : assemble_stub(stub, link_.report().agent);
  }

  std::vector<Diversion> divert() {
    if (points_.empty()) return {};
    WantedPoints wanted;
    const auto is_marker = [](const SitePlan* plan) { return plan->site.kind == SiteKind::marker; };
    for (const auto& [address, point] : points_) {
      wanted.all.insert(address);
      if (std::any_of(point->sites.begin(), point->sites.end(), is_marker))
        wanted.markers.insert(address);
    }
    Diversions diversions = survey_.code().divert(wanted, link_, module_);
    for (const auto& [address, reason] : diversions.failures) failures_[points_[address]] = reason;
    return std::move(diversions.all);
  }

  [[nodiscard]] std::pair<StubArea, std::vector<Patch>> assemble(const Region& region) const {
    std::vector<Patch> patches;
    std::vector<const PatchPoint*> served;
    StubArea area{region.start, [&](LinkAddr address, const StubLinks& links) {
                    const auto found = points_.find(address);
                    return found != points_.end()
                               ? stub_of(*served.emplace_back(found->second), links)
                               : StubCode{};
                  }};
    for (const Diversion& diversion : region.group) {
      CodeChange change = diversion.assemble(area);
      patches.push_back({std::move(change), std::exchange(served, {})});
    }
    area.stubs = nullptr;
    return {std::move(area), std::move(patches)};
  }

  // The code of a large file is in reach of no one place, so it is parted until each part is.
  void place(Group group) {
    AddressRange reach = group.front().reach;
    for (const Diversion& each : group)
      reach = {std::min(reach.start, each.reach.start), std::max(reach.end, each.reach.end)};
    const auto has_room_for = [&](std::uint64_t size) {
      return link_.space().find_near(reach, size).has_value();
    };
    const RuntimeAddr middle{(raw(reach.start) + reach.size() / 2) & ~std::uint64_t{15}};
    const std::uint64_t size =
        has_room_for(1) ? assemble({group, middle}).first.code.size() + sizeof written_.number : 0;
    const bool fits = size != 0 && has_room_for(size);
    if (!fits && group.size() > 1) {
      place(group.first(group.size() / 2));
      place(group.subspan(group.size() / 2));
    } else if (const auto start = fits ? link_.map_near(reach, size, module_) : std::nullopt) {
      regions_.push_back({group, *start});
    } else {
      fail(group, kNoRoom);
    }
  }

  // Returns the patches that lead to them.
  std::vector<Patch> write_stubs(const Region& region) {
    auto [area, patches] = assemble(region);
    if (written_.number == 0) {
      written_.seal = area.here();
      const Bytes number = memory_of(written_.number = monotonic_now());
      area.code.insert(area.code.end(), number.begin(), number.end());
    }
    Orders orders{Order::write({region.start, {}, std::move(area.code)})};
    for (const CodeChange& landing : area.landings) orders.push_back(Order::write(landing));
    if (link_.obeys(orders)) return std::move(patches);
    fail(region.group, kCannotWrite);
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
  const ModuleSurvey& survey_;
  Planner& planner_;
  WrittenPatches written_{&survey_.plan()};
  std::uint32_t module_;
  LoadBias bias_;
  std::map<LinkAddr, const PatchPoint*> points_;       // those without an obstacle
  std::map<const PatchPoint*, std::string> failures_;  // empty once its patch is in place
  std::map<const SitePlan*, const char*> withheld_;
  std::vector<Region> regions_;
};

}  // namespace

WrittenPatches patch_module(ProcessLink& link, const ModuleSurvey& survey, std::uint32_t module,
                            Planner& planner, PatchWatch& watch) {
  return ModulePatch(link, survey, module, planner).apply(watch);
}

}  // namespace sdt::inprocess
