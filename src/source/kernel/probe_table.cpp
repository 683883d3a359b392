#include "source/kernel/probe_table.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "catalog/kernel_hazards.h"
#include "source/waypoints.h"

namespace sdt::kernel {
namespace {

constexpr int kInstructionRefused = 524;  // the kernel's ENOTSUPP, which libc does not name
constexpr std::uint64_t kRefusedCookie = ~std::uint64_t{0};
constexpr std::size_t kMaxProbesInLink = 1 << 20;

std::uint64_t condition_bits(Condition condition) {
  const auto code = static_cast<std::uint64_t>(condition);
  if (!is_of_register(condition)) return code << bpf::STOP_CONDITION_SHIFT;
  return std::uint64_t{bpf::CONDITION_OF_REGISTER} << bpf::STOP_CONDITION_SHIFT |
         code << bpf::STOP_PROGRAM_SHIFT;
}

std::uint64_t frame_bits(std::int32_t frame_offset) {
  static_assert(Waypoint::kLargestFrameOffset / 8 == ~std::uint64_t{0} >> bpf::STOP_FRAME_SHIFT);
  return static_cast<std::uint64_t>(frame_offset / 8) << bpf::STOP_FRAME_SHIFT;
}

std::uint64_t heeding_bits(const InFunction& function) {
  const std::uint8_t way = heeded_way(function);
  if (way == HIT_WAY_JOINS) return STOP_HEEDS_JOINS | frame_bits(function.frame_offset);
  return way == HIT_WAY_LOOPS ? STOP_HEEDS_LOOPS : 0;
}

bool is_fault_of_a_probe(int code) {
  return code == kInstructionRefused || code == EINVAL || code == ENOEXEC || code == EOPNOTSUPP;
}

std::string refusal(int code) {
  return code == EINVAL ? "another tracer has it attached with a different semaphore"
                        : "the kernel cannot probe this instruction";
}

// A uprobe has one counter, so of the semaphores at one address the others are raised by hand.
void take_semaphore(const Semaphore& semaphore, Probe& probe, ModuleProbes& module) {
  const bool is_reached = semaphore.reach == KernelReach::always && semaphore.offset;
  if (is_reached && probe.counter == FileOffset{}) probe.counter = *semaphore.offset;
  if (!is_reached || probe.counter != *semaphore.offset) {
    module.manual_semaphores.insert(semaphore.address);
  }
}

}  // namespace

ProbeTable::ProbeTable(const Program& program, Planner& planner)
    : program_(program),
      planner_(planner),
      steps_(program.map("steps"), std::max(program.layout().step_capacity, 1U) * sizeof(hit_step)),
      next_stops_(program.map("next_stops"),
                  program.layout().config.site_capacity * sizeof(std::uint64_t)) {}

std::optional<std::uint32_t> ProbeTable::load_program(const HitProgram& program) {
  if (program_.layout().work == Layout::Work::counts) return 0;
  if (const auto known = loaded_.find(&program); known != loaded_.end()) return known->second;
  if (steps_used_ + program.steps.size() > program_.layout().step_capacity) return {};
  std::copy(program.steps.begin(), program.steps.end(), steps_.get() + steps_used_);
  return loaded_[&program] = std::exchange(steps_used_, steps_used_ + program.steps.size());
}

std::optional<std::uint64_t> ProbeTable::make_stop(const SitePlan& plan) {
  const bool has_room = raw(plan.id) < program_.layout().config.site_capacity;
  const auto program = has_room ? load_program(*plan.program) : std::nullopt;
  if (!program) {
    planner_.skip(plan, "the kernel's table of sites is full; raise --max-probes");
    return {};
  }
  const InFunction& function = plan.site.in_function;
  return raw(plan.id) | std::uint64_t{*program} << bpf::STOP_PROGRAM_SHIFT |
         condition_bits(function.condition) | heeding_bits(function);
}

void ProbeTable::append_stop(Probe& probe, std::uint64_t stop) {
  std::uint64_t* last = &probe.cookie;
  while ((*last & STOP_HAS_NEXT) != 0) last = &next_stops_.get()[*last & bpf::STOP_FIELD_MASK];
  *last |= STOP_HAS_NEXT;
  next_stops_.get()[*last & bpf::STOP_FIELD_MASK] = stop;
}

std::vector<const SitePlan*> ProbeTable::sites_at(const Probe& probe) const {
  std::vector<const SitePlan*> sites;
  for (std::uint64_t stop = probe.cookie; (stop & STOP_IS_WAYPOINT) == 0;) {
    const auto site = static_cast<std::uint32_t>(stop & bpf::STOP_FIELD_MASK);
    sites.push_back(&planner_.sites()[SiteId{site}]);
    if ((stop & STOP_HAS_NEXT) == 0) break;
    stop = next_stops_.get()[site];
  }
  return sites;
}

// A waypoint has no site of its own to hang a next stop on, so it comes last in its chain.
void ProbeTable::add_waypoints(ModuleProbes& module) {
  std::map<FileOffset, std::uint64_t> stops;
  for (const auto& [address, each] : seal_waypoints(planner_, *module.plan)) {
    stops[each.point.offset] = STOP_IS_WAYPOINT | condition_bits(each.point.condition) |
                               frame_bits(each.point.frame_offset) | each.ways;
  }
  if (stops.empty() || (module.probes.empty() && !module.plan->sites.empty())) return;
  for (Probe& probe : module.probes) {
    if (const auto stop = stops.extract(probe.offset)) append_stop(probe, stop.mapped());
  }
  for (const auto& [offset, stop] : stops)
    module.probes.push_back({.offset = offset, .cookie = stop});
}

ModuleProbes& ProbeTable::probes_of(const ModulePlan& plan) {
  const auto [entry, is_new] = modules_.try_emplace(&plan, ModuleProbes{.plan = &plan});
  ModuleProbes& module = entry->second;
  if (!is_new) return module;
  const KernelHazards hazards(plan.module);
  for (const SitePlan& site : plan.sites) {
    if (const auto problem = hazards.problem(site.site)) {
      planner_.skip(site, *problem);
      continue;
    }
    const auto stop = make_stop(site);
    if (!stop) continue;
    const FileOffset offset = site.site.offset.value_or(FileOffset{});
    if (!module.probes.empty() && module.probes.back().offset == offset) {
      append_stop(module.probes.back(), *stop);
    } else {
      module.probes.push_back({.offset = offset, .cookie = *stop});
    }
    if (site.site.semaphore) take_semaphore(*site.site.semaphore, module.probes.back(), module);
  }
  add_waypoints(module);
  return module;
}

std::size_t ProbeTable::probe_count() const {
  std::size_t count = 0;
  for (const auto& [plan, module] : modules_) count += module.probes.size();
  return count;
}

bool ProbeTable::prepare_turn() {
  bool has_news = false;
  for (auto& [plan, module] : modules_) {
    const std::set<LinkAddr> needed = needed_addresses(planner_, *plan);
    for (const Probe& probe : module.probes) {
      const auto address = plan->module.file->to_link_address(probe.offset);
      if (address && !needed.contains(*address))
        has_news |= module.needless.insert(probe.offset).second;
    }
  }
  store_shared(program_.state().ignores_tail_calls, planner_.ignores_tail_calls());
  is_odd_turn_ ^= has_news;
  return has_news;
}

void ProbeTable::begin_turn() const { store_shared(program_.state().is_odd_turn, is_odd_turn_); }

// 0 or an errno. Without uprobe_multi there is only one probe.
int ProbeTable::try_attach(const ModuleProbes& module, std::span<const Probe> probes, pid_t pid,
                           Links& links) const {
  std::vector<Probe> scoped(probes.begin(), probes.end());
  std::erase_if(scoped, [&](const Probe& probe) { return module.needless.contains(probe.offset); });
  if (scoped.empty()) return 0;
  for (Probe& probe : scoped)
    probe.cookie |= (pid != 0 ? STOP_IS_NARROW : 0) | (is_odd_turn_ ? STOP_IS_OF_ODD_TURN : 0);
  const Features& features = program_.features();
  const int on_hit = program_.hit_entry_point();
  const std::string path = fd_path(module.plan->module.file->fd());
  UniqueFd link = features.uses_multi
                      ? link_all(on_hit, path, scoped, pid)
                      : link_one(on_hit, features.uprobe_pmu, path, scoped.front(), pid);
  if (!link) return errno;
  links.push_back(std::move(link));
  return 0;
}

// All tracers of one site must agree on its counter, "none" included. Where we would have given one
// and another tracer has none, we raise it by hand; the other way round, we give it after all.
bool ProbeTable::attach_with_other_counters(ModuleProbes& module, std::span<Probe> probes,
                                            pid_t pid, Links& links) {
  std::vector<Probe> changed(probes.begin(), probes.end());
  std::set<LinkAddr> semaphores;
  for (Probe& probe : changed) {
    for (const SitePlan* site : sites_at(probe)) {
      const auto& semaphore = site->site.semaphore;
      if (!semaphore || !semaphore->offset) continue;
      probe.counter = probe.counter == FileOffset{} ? *semaphore->offset : FileOffset{};
      semaphores.insert(semaphore->address);
      break;
    }
  }
  if (semaphores.empty() || try_attach(module, changed, pid, links) != 0) return false;
  std::copy(changed.begin(), changed.end(), probes.begin());
  module.manual_semaphores.merge(semaphores);
  return true;
}

// One bad probe fails a whole link, and the kernel does not say which.
bool ProbeTable::attach_or_split(ModuleProbes& module, std::span<Probe> probes, pid_t pid,
                                 Links& links) {
  const int code = try_attach(module, probes, pid, links);
  if (code == 0) return true;
  if (code == ESRCH) return false;
  if (!is_fault_of_a_probe(code)) {
    throw system_error(module.plan->module.file->path(), "attach uprobes to it", code);
  }
  if (code == EINVAL && attach_with_other_counters(module, probes, pid, links)) return true;
  if (probes.size() > 1) {
    return attach_or_split(module, probes.first(probes.size() / 2), pid, links) &&
           attach_or_split(module, probes.subspan(probes.size() / 2), pid, links);
  }
  for (const SitePlan* site : sites_at(probes[0])) planner_.skip(*site, refusal(code));
  probes[0].cookie = kRefusedCookie;
  return true;
}

bool ProbeTable::attach(ModuleProbes& module, pid_t pid, Links& links) {
  const std::size_t batch = program_.features().uses_multi ? kMaxProbesInLink : 1;
  bool is_alive = true;
  for (std::span rest(module.probes); is_alive && !rest.empty();) {
    const std::size_t count = std::min(batch, rest.size());
    is_alive = attach_or_split(module, rest.first(count), pid, links);
    rest = rest.subspan(count);
  }
  std::erase_if(module.probes, [](const Probe& probe) { return probe.cookie == kRefusedCookie; });
  return is_alive;
}

}  // namespace sdt::kernel
