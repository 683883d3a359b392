#include "trace/inprocess/patcher.h"

#include <sys/resource.h>

#include <algorithm>
#include <optional>
#include <set>

#include "trace/inprocess/routes.h"
#include "trace/inprocess/stub.h"

namespace sdt::inprocess {
namespace {

// Another thread of the program may map something where we meant to.
constexpr int kMappingAttempts = 8;
constexpr const char* kNoRoute =
    "no jump fits its one-byte NOP and the code after it; the kernel engine can trace it";
constexpr const char* kCannotWrite =
    "the process can write code neither through /proc nor with mprotect";
constexpr const char* kOtherBytes =
    "a breakpoint of another tracer or a debugger lies on or just after it";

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

// Where the `ret` of an empty function lies in `code`, if enough padding for a jump follows it.
std::optional<std::size_t> return_before_padding(std::string_view code) {
  const std::size_t at = code.starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;  // endbr64
  if (code.size() < at + 5 || code[at] != '\xc3') return std::nullopt;
  for (const char* padding : {"\x66\x66\x2e\x0f", "\x66\x2e\x0f\x1f", "\x90\x90\x90\x90",
                              "\xcc\xcc\xcc\xcc", "\x0f\x1f\x44", "\x0f\x1f\x80", "\x0f\x1f\x84"}) {
    if (code.substr(at + 1).starts_with(padding)) return at;
  }
  return std::nullopt;
}

// The patching of one module in one process. Each step leaves out the spots that have failed.
class ModulePatch {
 public:
  ModulePatch(AgentLink& agent, AddressSpace& space, const ModuleSurvey& survey,
              std::uint32_t module)
      : agent_(agent),
        space_(space),
        survey_(survey),
        module_(module),
        bias_(agent.new_modules()[module]) {
    for (auto spot = survey.spots().rbegin(); spot != survey.spots().rend(); ++spot) {
      patches_.push_back(
          {.spot = &*spot, .site = spot->address + bias_, .failure = spot->obstacle});
    }
  }

  void apply(const SkipSite& skip) {
    if (place_stubs() && write_stubs(place_landings())) raise_semaphores(write_patches());
    for (auto patch = patches_.rbegin(); patch != patches_.rend(); ++patch) {
      if (patch->failure.empty()) continue;
      for (const Recipe* recipe : patch->spot->recipes) skip(recipe->plan(), patch->failure);
    }
  }

 private:
  struct Patch {
    const Spot* spot = nullptr;
    RuntimeAddr site{};
    std::string failure;
    RuntimeAddr stub{};
    Route route;
    bool can_be_undone = false;
  };

  bool fail_all(const std::string& reason) {
    for (Patch& patch : patches_) {
      if (patch.failure.empty()) patch.failure = reason;
    }
    return false;
  }

  [[nodiscard]] Stub stub_of(const Patch& patch) const {
    const bool is_wide = patch.spot->has_wide_nop;
    Stub stub{.keeps_flags = !is_wide, .resume = patch.site + (is_wide ? 11 : 1)};
    for (const Recipe* recipe : patch.spot->recipes) {
      sdt_recipe header = recipe->header();
      header.address = raw(patch.site);
      if (patch.can_be_undone) {
        const CodeChange& change = patch.route.back();
        header.patched_byte = raw(change.address);
        header.byte_when_off = change.expected[0];
        header.byte_when_on = change.bytes[0];
      }
      if (const auto& semaphore = recipe->plan().site.semaphore) {
        header.semaphore = raw(semaphore->address + bias_);
      }
      if (const Segment* constants = survey_.constants()) {
        header.constants_start = raw(constants->start + bias_);
        header.constants_end = header.constants_start + constants->file_size;
      }
      stub.recipes.push_back({header, recipe->steps(bias_)});
    }
    return stub;
  }

  bool place_stubs() {
    std::vector<std::uint64_t> offsets;
    std::uint64_t size = 0;
    for (const Patch& patch : patches_) {
      offsets.push_back(size);
      size += stub_size(stub_of(patch));
    }
    const AddressRange code{patches_.back().site, patches_.front().site + 11};
    const auto start = map_near(agent_, space_, code, size, module_);
    if (!start) return fail_all("the process has no room for stubs within 2 GB of it");
    for (std::size_t i = 0; i < patches_.size(); ++i) patches_[i].stub = *start + offsets[i];
    return true;
  }

  std::vector<Landing> plan_landings() {
    RoutePlanner planner(survey_, bias_, space_);
    for (Patch& patch : patches_) {
      if (!patch.spot->obstacle.empty()) continue;
      patch.route = planner.plan(*patch.spot, patch.stub);
      patch.failure = patch.route.empty() ? kNoRoute : "";
    }
    for (Patch& patch : patches_) {
      patch.can_be_undone =
          !patch.route.empty() && !planner.is_in_distance(patch.route.back().address);
    }
    return planner.finish();
  }

  // Marks what it could not map as occupied, and returns whether it mapped all.
  bool map_pages(const std::vector<Landing>& landings, RangeSet& mapped) {
    RangeSet wanted;
    for (const Landing& landing : landings) {
      const AddressRange pages = landing.range().pages();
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

  std::vector<Landing> place_landings() {
    RangeSet mapped;
    std::vector<Landing> landings = plan_landings();
    for (int attempt = 1; !map_pages(landings, mapped); ++attempt) {
      if (attempt == kMappingAttempts) {
        fail_all("the process would not map the pages that its jumps need");
        landings.clear();
        break;
      }
      landings = plan_landings();
    }
    for (const AddressRange& range : mapped.ranges()) space_.occupy(range);
    return landings;
  }

  bool write_stubs(const std::vector<Landing>& landings) {
    MachineCode all;
    for (const Patch& patch : patches_) {
      const MachineCode code = assemble_stub(stub_of(patch), agent_.report().agent, patch.stub);
      all.insert(all.end(), code.begin(), code.end());
    }
    Orders orders;
    orders.write(patches_.front().stub, all);
    for (const Landing& landing : landings) orders.write(landing.address, landing.code);
    return all_done(agent_.execute(orders)) || fail_all(kCannotWrite);
  }

  // Returns the patches that are in place.
  std::vector<const Patch*> write_patches() {
    Orders orders;
    std::vector<std::pair<Patch*, std::size_t>> last_orders;
    for (Patch& patch : patches_) {
      if (!patch.failure.empty()) continue;
      for (const CodeChange& change : patch.route) {
        orders.write(change.address, change.bytes, change.expected);
      }
      last_orders.emplace_back(&patch, orders.count() - 1);
    }
    const auto results = agent_.execute(orders);
    std::vector<const Patch*> done;
    for (const auto& [patch, order] : last_orders) {
      if (results[order] == SDT_DONE) {
        done.push_back(patch);
      } else {
        patch->failure = results[order] == SDT_OTHER_BYTES ? kOtherBytes : kCannotWrite;
      }
    }
    return done;
  }

  void raise_semaphores(const std::vector<const Patch*>& patches) {
    std::set<LinkAddr> semaphores;
    for (const Patch* patch : patches) {
      for (const Recipe* recipe : patch->spot->recipes) {
        if (const auto& its = recipe->plan().site.semaphore) semaphores.insert(its->address);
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
  std::vector<Patch> patches_;  // from the highest address down
};

}  // namespace

Patcher::Patcher(AgentLink& agent)
    : agent_(agent), space_(read_mappings(agent.pid()), stack_limit_of(agent.pid())) {}

bool Patcher::hook_loader(const std::vector<Module>& modules) {
  const RuntimeAddr function{agent_.report().loader_event};
  for (const Module& module : modules) {
    const Bytes code = module.file->bytes_from(function - module.bias.value_or(LoadBias{}));
    if (code.empty()) continue;
    const auto offset = return_before_padding(as_text(code));
    if (!offset || raw(function) % 16 != 0) return false;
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
  ModulePatch(agent_, space_, survey, module).apply(skip);
}

}  // namespace sdt::inprocess
