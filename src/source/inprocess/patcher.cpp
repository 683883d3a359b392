#include "source/inprocess/patcher.h"

#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "code/instruction.h"
#include "source/inprocess/route_code.h"

namespace sdt::inprocess {
namespace {

// Another thread of the program may map something where we meant to.
constexpr int kMappingAttempts = 8;
constexpr const char* kNoRoute =
    "no jump fits its NOP and the code around it; the kernel engine can trace it";
constexpr const char* kCannotMap = "the process would not map the pages that its jump needs";
constexpr const char* kCannotWrite =
    "the process can write code neither through /proc nor with mprotect";
constexpr const char* kOtherBytes =
    "a breakpoint of another tracer or a debugger lies on it or close by";

bool all_done(const std::vector<std::uint8_t>& results) {
  return std::all_of(results.begin(), results.end(), [](auto each) { return each == SDT_DONE; });
}

std::uint64_t stack_limit_of(Pid pid) {
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  ::prlimit(raw(pid), RLIMIT_STACK, nullptr, &limit);
  return limit.rlim_cur;
}

std::optional<RuntimeAddr> map_near(AgentLink& agent, AddressSpace& space, AddressRange code,
                                    std::uint64_t size, std::uint32_t module) {
  for (int attempt = 0; attempt < kMappingAttempts; ++attempt) {
    const auto pages = space.find_near(code, size);
    if (!pages) break;
    space.occupy(*pages);
    Orders orders;
    orders.map(*pages, module);
    if (agent.execute(orders)[0] == SDT_DONE) return pages->start;
  }
  return std::nullopt;
}

// Where the `ret` of an empty function lies in `code`, if padding that aligns the next function
// makes room for a jump there.
std::optional<std::size_t> return_before_padding(Bytes code, LinkAddr function) {
  const std::size_t at = as_text(code).starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;  // endbr64
  if (raw(function) % 16 != 0 || code.size() <= at || code[at] != 0xc3) return std::nullopt;
  for (std::size_t end = at + 1; end < at + 5;) {
    const auto filler = decode_instruction(code.subspan(end), function + end);
    if (!filler || !filler->is_padding) return std::nullopt;
    end += filler->length;
  }
  return at;
}

// The patching of one module in one process. Each step leaves out the points that have failed.
class ModulePatch {
 public:
  ModulePatch(AgentLink& agent, AddressSpace& space, const ModuleSurvey& survey,
              std::uint32_t module)
      : agent_(agent),
        space_(space),
        survey_(survey),
        module_(module),
        bias_(agent.new_modules()[module]) {
    for (const PatchPoint& point : survey.points()) {
      failures_[&point] = point.obstacle.empty() ? kNoRoute : point.obstacle;
      if (point.obstacle.empty()) points_[point.address] = &point;
    }
  }

  void apply(const SkipSite& skip, PatchWatch& watch) {
    if (!points_.empty()) {
      const std::vector<Route> routes = place_routes();
      write_patches(write_stubs(routes), watch);
      raise_semaphores();
    }
    for (const auto& [point, failure] : failures_) {
      if (failure.empty()) continue;
      for (const SitePlan* plan : point->sites) skip(*plan, failure);
    }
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

  [[nodiscard]] MachineCode stub_of(const PatchPoint& point, const StubLinks& links) const {
    Stub stub{.keeps_flags = !point.has_wide_nop, .resume = links.resume};
    for (const SitePlan* plan : point.sites) {
      sdt_site header{.id = raw(plan->id)};
      header.address = raw(point.address + bias_);
      header.patched_byte = raw(links.patched_byte.value_or(RuntimeAddr{}));
      header.byte_when_off = links.byte_when_off;
      header.byte_when_on = links.byte_when_on;
      if (const auto& semaphore = plan->site.semaphore) {
        header.semaphore = raw(semaphore->address + bias_);
      }
      if (const Segment* constants = survey_.constants()) {
        header.constants_start = raw(constants->start + bias_);
        header.constants_end = header.constants_start + constants->file_size;
      }
      stub.sites.push_back({header, plan->program->steps});
    }
    return assemble_stub(stub, agent_.report().agent, links.at);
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
    for (const AddressRange& range : ranges) orders.map(range, module_);
    const auto results = agent_.execute(orders);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      results[i] == SDT_DONE ? mapped.add(ranges[i]) : space_.occupy(ranges[i]);
    }
    return all_done(results);
  }

  std::vector<Route> place_routes() {
    std::set<LinkAddr> markers;
    for (const auto& [address, point] : points_) {
      if (!point->has_wide_nop) markers.insert(address);
    }
    const auto plan = [&] {
      return plan_routes(markers, std::bind_front(&CodeMap::window, &survey_.code()), bias_,
                         space_);
    };
    RangeSet mapped;
    std::vector<Route> routes = plan();
    for (int attempt = 1; !map_landings(routes, mapped); ++attempt) {
      if (attempt == kMappingAttempts) {
        for (const LinkAddr marker : markers) failures_[points_[marker]] = kCannotMap;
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
    RouteCode code(start, bias_, [&](LinkAddr marker, const StubLinks& links) {
      const auto found = points_.find(marker);
      return found != points_.end() ? stub_of(*served.emplace_back(found->second), links)
                                    : MachineCode{};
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
    const auto start = map_near(agent_, space_, reach, size, module_);
    if (!start) {
      fail_all("the process has no room for stubs within a jump's reach of it");
      return {};
    }
    Assembly assembly = assemble(routes, *start);
    Orders orders;
    orders.write(*start, assembly.code);
    for (const CodeChange& landing : assembly.landings)
      orders.write(landing.address, landing.bytes);
    if (all_done(agent_.execute(orders))) return std::move(assembly.patches);
    fail_all(kCannotWrite);
    return {};
  }

  void write_patches(const std::vector<Patch>& patches, PatchWatch& watch) {
    Orders orders;
    for (const auto& [change, points] : patches) {
      orders.write(change.address, change.bytes, change.expected);
    }
    const auto results = agent_.execute(orders);
    for (std::size_t i = 0; i < patches.size(); ++i) {
      const auto& [change, points] = patches[i];
      const char* failure = results[i] == SDT_OTHER_BYTES ? kOtherBytes : kCannotWrite;
      for (const PatchPoint* point : points)
        failures_[point] = results[i] == SDT_DONE ? "" : failure;
      // A wide NOP is no other tracer's place.
      if (results[i] == SDT_DONE && !points.front()->has_wide_nop) {
        watch.add(agent_.pid(), change, probe_name(points.front()->sites.front()->site));
      }
    }
  }

  void raise_semaphores() {
    std::set<LinkAddr> semaphores;
    for (const auto& [point, failure] : failures_) {
      if (!failure.empty()) continue;
      for (const SitePlan* plan : point->sites) {
        if (const auto& its = plan->site.semaphore) semaphores.insert(its->address);
      }
    }
    Orders orders;
    for (const LinkAddr semaphore : semaphores) orders.raise(semaphore + bias_);
    agent_.execute(orders);
  }

  AgentLink& agent_;
  AddressSpace& space_;
  const ModuleSurvey& survey_;
  std::uint32_t module_;
  LoadBias bias_;
  std::map<LinkAddr, const PatchPoint*> points_;       // those without an obstacle
  std::map<const PatchPoint*, std::string> failures_;  // empty once its patch is in place
};

}  // namespace

Patcher::Patcher(AgentLink& agent, PatchWatch& watch)
    : agent_(agent),
      watch_(watch),
      space_(read_mappings(agent.pid()), stack_limit_of(agent.pid())) {
  if (agent.report().loader_event != 0) watch.forget(agent.pid());
}

bool Patcher::hook_loader(const std::vector<Module>& modules) {
  const RuntimeAddr function{agent_.report().loader_event};
  for (const Module& module : modules) {
    const LinkAddr in_file = function - module.bias.value_or(LoadBias{});
    const Bytes code = module.file->bytes_from(in_file);
    if (code.empty()) continue;
    const auto offset = return_before_padding(code, in_file);
    if (!offset) return false;
    const RuntimeAddr place = function + *offset;
    const auto relay = map_near(agent_, space_, {place, place + 5}, kCodePageSize, SDT_NO_MODULE);
    if (!relay) return false;
    Orders first;
    first.write(*relay, assemble_jump(*relay, RuntimeAddr{agent_.report().agent.on_loader_event}));
    Orders second;
    second.write(place, assemble_jump(place, *relay), code.subspan(*offset, 5));
    return agent_.execute(first)[0] == SDT_DONE && agent_.execute(second)[0] == SDT_DONE;
  }
  return false;
}

void Patcher::patch(const ModuleSurvey& survey, std::uint32_t module, const SkipSite& skip) {
  ModulePatch(agent_, space_, survey, module).apply(skip, watch_);
}

}  // namespace sdt::inprocess
