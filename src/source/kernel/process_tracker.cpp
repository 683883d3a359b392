#include "source/kernel/process_tracker.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "process/family.h"
#include "source/kernel/file_mappings.h"
#include "source/kernel/gates.h"
#include "source/kernel/translators.h"

namespace sdt::kernel {
namespace {

// Past these, giving each process its own probes would slow the target, or the start and the end of
// the run, more than wide ones slow others.
constexpr std::size_t kMaxNarrowProbes = 2000;
constexpr std::size_t kMaxNarrowProcesses = 64;
constexpr std::size_t kMaxPerfEventsForDescendants = 64;
constexpr std::size_t kGatesOfAProcess = 7;
// Removing a gate waits for the thread that spins in it, which waits for us.
constexpr std::chrono::milliseconds kWaitBesideSpinningThread(100);

bool are_too_many(std::size_t descendants, std::size_t sites, const Features& features) {
  return descendants >= kMaxNarrowProcesses ||
         descendants * (sites + kGatesOfAProcess) >
             (features.uses_multi ? kMaxNarrowProbes : kMaxPerfEventsForDescendants);
}

// Why a process that nobody supervises cannot have narrow probes; empty if it can.
std::string obstacle_to_narrow(Pid pid, const std::vector<Module>& modules) {
  // The kernel knows a narrow probe's process by its main thread.
  if (try_read_file(proc_path(pid, "maps")).value_or("").empty() && !is_gone(pid)) {
    return fmt::format("the main thread of process {} has ended", raw(pid));
  }
  const auto has_gates = [](const Module& module) { return !fork_gates(*module.file).empty(); };
  if (translator_among(modules) ||
      (std::any_of(modules.begin(), modules.end(), has_gates) &&
       std::none_of(modules.begin(), modules.end(), forks_by_itself))) {
    return {};
  }
  return fmt::format("process {} could fork without a C library, where it cannot be held",
                     raw(pid));
}

}  // namespace

ProcessTracker::ProcessTracker(const Program& program, const SourceSetup& setup, Unwinder& unwinder)
    : program_(program),
      setup_(setup),
      unwinder_(unwinder),
      table_(program, setup.planner),
      members_(program),
      breakpoints_(program, table_),
      safeguards_(program, breakpoints_),
      wide_(program, breakpoints_, safeguards_, modules_),
      tracepoints_(program.attach_tracepoints()) {}

void ProcessTracker::cover_file(const ModulePlan& plan) {
  const ModuleProbes& module = *modules_.emplace_back(&table_.probes_of(plan));
  wide_.turn_on("");
  upkeep_.tend_all_users(module);
  const ElfFile& file = *plan.module.file;
  if (!module.manual_semaphores.empty() && start_gates(file).empty()) {
    warn(file.path() +
         ": processes that load it later may be missed: the kernel cannot raise its "
         "semaphores, and it has no start-up code at which we could; use -p or -- CMD");
  }
}

void ProcessTracker::cover_process(Pid pid, const std::vector<Module>& modules) {
  root_ = pid;
  members_.set_root(pid, false);
  // From here on the kernel follows its forks, so that none falls between this list and the gates.
  members_.set(pid, bpf::MEMBER_WIDE);
  const std::vector<Pid> descendants = descendants_of(pid);
  for (const Pid other : descendants) heed_translator(other, translator_running(other));
  if (are_too_many(descendants.size(), setup_.planner.sites().size(), program_.features()) &&
      !wide_.is_suspended()) {
    wide_.turn_on(fmt::format("it is too much to give each of {} processes {} of its own",
                              descendants.size() + 1,
                              counted(setup_.planner.sites().size(), "probe")));
  }
  enrol(pid, modules);
  if (!descendants.empty()) adopt_descendants(pid);
  look_at(pid);  // it may have loaded a file since `modules` were read
}

void ProcessTracker::cover_command(Pid pid, const std::vector<Module>& modules) {
  root_ = pid;
  members_.set_root(pid, true);
  enrol(pid, modules);
}

// For a process that was there before the run.
void ProcessTracker::enrol(Pid pid, const std::vector<Module>& modules) {
  heed_translator(pid, translator_among(modules));
  if (!program_.features().can_narrow)
    wide_.turn_on("this kernel cannot probe all threads of one process");
  if (!wide_.is_on() && !is_supervised()) {
    if (std::string obstacle = obstacle_to_narrow(pid, modules); !obstacle.empty()) {
      wide_.turn_on(std::move(obstacle));
    }
  }
  add_process(pid, !wide_.is_on());
  processes_[pid].watches_loader = !wide_.is_on() || pid == root_ || setup_.planner.options().wait;
  cover_modules(pid, modules);
}

// A child that is not yet a member can have children that the kernel does not follow, so look
// until there is no such child.
void ProcessTracker::adopt_descendants(Pid ancestor) {
  std::map<std::string, ProcessModules> layouts;  // a server's workers all have the same
  std::set<Pid> adopted;
  for (bool found = true; found;) {
    found = false;
    for (const Pid pid : descendants_of(ancestor)) {
      if (!adopted.insert(pid).second) continue;
      found |= members_.add_as_wide(pid);
      try {
        const std::string mappings = code_mappings_of(pid);
        if (layouts.size() >= kMaxNarrowProcesses) layouts.clear();  // each keeps its files open
        ProcessModules& loaded = layouts[mappings];
        if (loaded.modules.empty()) loaded = read_modules(pid);
        for (const Error& error : loaded.unreadable) warn_once_(error.what());
        enrol(pid, loaded.modules);
      } catch (const Error& error) {
        if (is_gone(pid)) continue;
        warn_once_(error.what());
        wide_.turn_on(fmt::format("process {} cannot be probed by itself", raw(pid)));
      }
    }
  }
  // None of them is held at an exec, and each may run another's program.
  for (const auto& [pid, process] : processes_) {
    if (!process.is_narrow || translator_running(pid)) continue;
    for (ModuleProbes* module : modules_) breakpoints_.attach_sites(*module, pid);
  }
}

void ProcessTracker::on_held_child(Pid pid) {
  const Features& features = program_.features();
  // Wide probes are no choice beside a translator.
  const bool must_be_narrow = wide_.is_suspended() && features.can_narrow;
  const bool are_many =
      table_.probe_count() > kMaxNarrowProbes || processes_.size() >= kMaxNarrowProcesses;
  if (!must_be_narrow && !features.uses_multi) {
    wide_.turn_on(
        "the command has a child, and without uprobe_multi (Linux 6.6) probes are too slow to "
        "remove for each");
  } else if (!must_be_narrow && are_many) {
    wide_.turn_on(fmt::format(
        "the command has too many processes ({}) or sites ({}) to probe each process by itself",
        processes_.size() + 1, table_.probe_count()));
  }
  add_process(pid, must_be_narrow || !wide_.is_on());
  look_at(pid);
}

void ProcessTracker::on_forking(Pid pid) {
  wide_.turn_on(fmt::format("process {} has a new child, which cannot be held until it has its own",
                            raw(pid)));
}

void ProcessTracker::on_running_child(Pid pid) {
  if (is_narrow(pid)) return;  // it was born while its family was being enrolled
  if (!wide_.is_on()) {
    wide_.turn_on(fmt::format("process {} has started without being held", raw(pid)));
    if (is_under_way_) {
      warn_once_(
          fmt::format("the first events of process {} may be missing: it started before it "
                      "could be probed",
                      raw(pid)));
    }
  }
  if (setup_.planner.options().wait) add_process(pid, false);
  if (processes_.contains(pid) || raises_by_hand()) look_late_at(pid);
}

std::vector<Module> ProcessTracker::on_exec(Pid pid) {
  members_.on_exec(pid);
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return {};
  process->second.code_mappings.clear();
  return look_at(pid);
}

void ProcessTracker::on_running_exec(Pid pid) {
  members_.on_exec(pid);
  heed_translator(pid, translator_running(pid));
  safeguards_.on_exec(pid);
  const auto process = processes_.find(pid);
  if (process != processes_.end()) process->second.code_mappings.clear();
  if (process != processes_.end() || setup_.planner.has_descriptions()) look_late_at(pid);
}

// This process waits, but another that ran the same program a moment ago may not have.
void ProcessTracker::on_load(Pid pid) {
  if (pid == root_ || is_supervised() || !wide_.is_on()) {
    look_at(pid);
  } else {
    look_late_at(pid);
  }
}

void ProcessTracker::on_leader_exit(Pid pid) {
  if (!processes_.contains(pid)) return;
  if (is_narrow(pid)) {
    if (!program_.features().uses_multi) {
      warn_once_(fmt::format(
          "a few events of process {} may be missing: its main thread ended first", raw(pid)));
    }
    wide_.turn_on(fmt::format("the main thread of process {} has ended", raw(pid)));
  }
  add_process(pid, false);
}

// When it is the target, the wait for its links would be most of a short run.
void ProcessTracker::on_exit(Pid pid) {
  if (pid == root_ && program_.features().uses_multi) breakpoints_.abandon_scope(pid);
  drop_process(pid);
  wide_.drop_translator(pid);
}

void ProcessTracker::let_go(Pid pid) {
  wide_.turn_on(fmt::format("the children of process {} cannot be held", raw(pid)));
  members_.set(pid, bpf::MEMBER_WIDE);
  drop_process(pid);
  warn_once_(
      fmt::format("process {} needs ptrace for itself, so it and its children are traced "
                  "only in the files that are probed already",
                  raw(pid)));
}

bool ProcessTracker::is_narrow(Pid pid) const {
  const auto process = processes_.find(pid);
  return process != processes_.end() && process->second.is_narrow;
}

void ProcessTracker::add_process(Pid pid, bool is_narrow) {
  // A child is born a wide member.
  if (is_narrow || pid == root_ || processes_.contains(pid)) {
    members_.set(pid, is_narrow ? bpf::MEMBER_NARROW : bpf::MEMBER_WIDE);
  }
  drop_process(pid);
  processes_[pid] = {.is_narrow = is_narrow};
}

void ProcessTracker::drop_process(Pid pid) {
  processes_.erase(pid);
  breakpoints_.remove_scope(pid);
}

// A process's probes outlast its exec, and would be in each file that the translator loads.
void ProcessTracker::heed_translator(Pid pid, std::optional<std::string_view> translator) {
  if (!translator) return wide_.drop_translator(pid);
  const bool had_probes =
      is_under_way_ && (breakpoints_.has_scope(pid) || breakpoints_.has_scope(kEveryProcess));
  if (!wide_.add_translator(pid)) return;
  breakpoints_.remove_scope(pid);
  if (had_probes) {
    breakpoints_.await_removals(is_supervised() ? std::nullopt
                                                : std::optional(kWaitBesideSpinningThread));
  }
  if (!met_translators_.insert(*translator).second) return;
  warn(fmt::format(
      "what runs under {}, as in process {}, is not traced: it would die of a breakpoint; "
      "run it natively to trace it",
      *translator, raw(pid)));
}

// Once the run is under way, trouble with one process must not end it.
std::vector<Module> ProcessTracker::look_at(Pid pid) {
  try {
    if (const auto process = processes_.find(pid); process != processes_.end()) {
      std::string mappings = code_mappings_of(pid);
      if (mappings == process->second.code_mappings && !raises_by_hand()) return {};
      process->second.code_mappings = std::move(mappings);
    }
    ProcessModules loaded = read_modules(pid);
    if (!has_file_target()) heed_translator(pid, translator_among(loaded.modules));
    if (setup_.planner.any(&Question::stack)) unwinder_.learn(pid, loaded.modules);
    cover_modules(pid, loaded.modules);
    for (const Error& error : loaded.unreadable) {
      if (!is_gone(pid)) warn_once_(error.what());
    }
    return std::move(loaded.modules);
  } catch (const Error& error) {
    if (!is_gone(pid)) warn_once_(error.what());
    return {};
  }
}

void ProcessTracker::look_late_at(Pid pid) {
  const std::size_t known_modules = modules_.size();
  look_at(pid);
  if (modules_.size() == known_modules || !is_under_way_) return;
  warn_once_(
      fmt::format("the first events in {} may be missing: it may have run before it was probed",
                  modules_.back()->plan->module.file->path()));
}

// Null where nothing in it is selected.
ModuleProbes* ProcessTracker::probes_of(const Module& module) {
  if (has_file_target()) {
    return module.file->id() == modules_.front()->plan->module.file->id() ? modules_.front()
                                                                          : nullptr;
  }
  const ModulePlan* plan = setup_.planner.plan(module);
  if (plan == nullptr) return nullptr;
  ModuleProbes* probes = &table_.probes_of(*plan);
  if (std::find(modules_.begin(), modules_.end(), probes) == modules_.end())
    modules_.push_back(probes);
  return probes;
}

// The loader and the C library are in every process, so their gates are always narrow.
void ProcessTracker::cover_modules(Pid pid, std::span<const Module> modules) {
  const auto process = processes_.find(pid);
  const bool has_gates = process != processes_.end() && !translator_among(modules);
  const bool watches_loader = has_gates && process->second.watches_loader;
  const bool watches_forks = has_gates && is_narrow(pid) && !is_supervised() && !wide_.is_on();
  std::set<const ModuleProbes*> traced;
  const std::span<const Module> native = native_modules(modules);
  if (!has_file_target()) setup_.planner.plan(native);
  for (const Module& loaded : native) {
    if (watches_loader) breakpoints_.attach_gates(loaded, GateKind::loader, pid);
    if (watches_forks) breakpoints_.attach_gates(loaded, GateKind::fork, pid);
    ModuleProbes* module = probes_of(loaded);
    if (module == nullptr) continue;
    if (is_narrow(pid)) breakpoints_.attach_sites(*module, pid);
    traced.insert(module);
  }
  wide_.cover_new_modules();
  for (const ModuleProbes* module : traced) {
    if (breakpoints_.has_sites(*module->plan->module.file, is_narrow(pid) ? pid : kEveryProcess)) {
      upkeep_.tend(pid, *module, modules);
    }
  }
}

bool ProcessTracker::raises_by_hand() const {
  return std::any_of(modules_.begin(), modules_.end(),
                     [](const ModuleProbes* module) { return !module->manual_semaphores.empty(); });
}

bool ProcessTracker::is_exhausted() const {
  const auto least = has_file_target() ? ArmedFile::Ban::wide : ArmedFile::Ban::all;
  std::size_t banned = 0;
  for (const auto& [id, armed] : breakpoints_.files())
    banned += armed.sites != nullptr && armed.ban >= least ? 1 : 0;
  return banned > 0 && banned == modules_.size();
}

// The kernel's count and our bit share a word, so they come down one after the other.
void ProcessTracker::detach() {
  if (tracepoints_.empty()) return;
  const std::vector<Pid> members = live_members();
  breakpoints_.remove_all();
  tracepoints_.clear();
  breakpoints_.await_removals();
  breakpoints_.release_files();
  upkeep_.lower_semaphores();
  safeguards_.repair_moved_code(members);
}

}  // namespace sdt::kernel
