#include "trace/kernel/coverage.h"

#include <bpf/bpf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/messages.h"
#include "process/command.h"
#include "process/family.h"
#include "process/mappings.h"
#include "trace/kernel/gates.h"

namespace sdt::kernel {
namespace {

// Past these, giving each child its own probes would slow the target more than wide ones slow
// others.
constexpr std::size_t kMaxNarrowProbes = 2000;
constexpr std::size_t kMaxNarrowProcesses = 64;
constexpr std::size_t kMaxDistinctWarnings = 16;
constexpr int kMaxMemberSteps = 1 << 17;

bool has_exited(Pid pid) {
  const UniqueFd pidfd = open_pidfd(pid);
  return !pidfd || ends_within(pidfd.get(), 0);
}

// Also true for a moment in the middle of an exec.
bool is_gone(Pid pid) {
  const auto maps = try_read_file(live_proc_path(pid, "maps"));
  return has_exited(pid) || (maps && maps->empty());
}

// The kernel knows a narrow probe's process by its main thread.
bool has_main_thread(Pid pid) {
  return !try_read_file(proc_path(pid, "maps")).value_or("").empty();
}

bool can_hold_forks(const std::vector<Module>& modules) {
  const auto has_gates = [](const Module& module) { return !fork_gates(module).empty(); };
  return std::any_of(modules.begin(), modules.end(), has_gates) &&
         std::none_of(modules.begin(), modules.end(), forks_by_itself);
}

}  // namespace

std::string code_mappings_of(Pid pid) {
  std::string text;
  for (const Mapping& mapping : read_mappings(pid)) {
    if (!mapping.executable || mapping.file.inode == 0) continue;
    text += fmt::format("{:x} {:x} {:x}\n", raw(mapping.start), mapping.file.device,
                        mapping.file.inode);
  }
  return text;
}

Coverage::Coverage(const Program& program, const EngineSetup& setup, Unwinder& unwinder)
    : program_(program),
      setup_(setup),
      unwinder_(unwinder),
      table_(program, setup.question, setup.planner),
      tracepoints_(program.attach_tracepoints()) {}

Coverage::~Coverage() {
  begin_detaching();
  finish_detaching();
}

void Coverage::cover_file(const ModulePlan& plan) {
  ModuleProbes& module = *modules_.emplace_back(&table_.probes_of(plan));
  widen();
  if (module.hand_semaphores.empty()) return;
  const ElfFile& file = *plan.module.file;
  for (const auto& [pid, loaded] : users_of(file)) raise_semaphores(pid, loaded, module);
  if (start_gates(file).empty()) {
    warn_once(file.path() +
              ": processes that load it later may be missed: the kernel cannot raise its "
              "semaphores, and it has no start-up code at which we could; use -p or -- CMD");
  }
}

void Coverage::cover_process(Pid pid, const std::vector<Module>& modules) {
  root_ = pid;
  Process& process = add_process(
      pid, program_.features().can_narrow && can_hold_forks(modules) && has_main_thread(pid));
  process.watches_loader = true;
  process.watches_forks = process.is_narrow;
  // From here on the kernel follows its forks, so that none falls between this list and the gates.
  if (!descendants_of(pid).empty()) process.is_narrow = process.watches_forks = false;
  if (!process.is_narrow) widen(pid);
  cover_modules(pid, modules);
  if (!process.is_narrow) adopt_descendants(pid);
  look_at(pid);  // it may have loaded a file since `modules` were read
}

void Coverage::cover_command(Pid pid, const std::vector<Module>& modules) {
  root_ = pid;
  const bool is_supervised = program_.layout().config.is_supervised != 0;
  Process& process = add_process(
      pid, program_.features().can_narrow && (is_supervised || can_hold_forks(modules)));
  process.watches_loader = true;
  process.watches_forks = process.is_narrow && !is_supervised;
  if (!process.is_narrow) widen(pid);
  cover_modules(pid, modules);
}

// A child that is not yet a member can have children that the kernel does not follow, so look
// until there is no such child.
void Coverage::adopt_descendants(Pid ancestor) {
  const bool watches_loader = setup_.planner.selection().wait;
  std::set<std::string> seen_mappings;
  std::set<Pid> adopted;
  for (bool found = true; found;) {
    found = false;
    for (const Pid pid : descendants_of(ancestor)) {
      if (!adopted.insert(pid).second) continue;
      const std::uint32_t membership = bpf::MEMBER_WIDE;
      found |= bpf_map_update_elem(program_.map("members"), &pid, &membership, BPF_NOEXIST) == 0;
      if (watches_loader) add_process(pid, false).watches_loader = true;
      try {
        const bool is_novel = seen_mappings.insert(code_mappings_of(pid)).second;
        if (is_novel || watches_loader || raises_by_hand()) look_at(pid);
      } catch (const Error& error) {
        if (!is_gone(pid)) warn_once(error.what());
      }
    }
  }
}

void Coverage::on_held_child(Pid pid) {
  const Features& features = program_.features();
  const bool is_narrow = !is_wide_ && features.uses_multi && features.can_narrow &&
                         table_.probe_count() <= kMaxNarrowProbes &&
                         processes_.size() < kMaxNarrowProcesses;
  if (!is_narrow) widen();
  add_process(pid, is_narrow).watches_loader = true;
  look_at(pid);
}

void Coverage::on_running_child(Pid pid) {
  if (!is_wide_) {
    widen();
    warn_once(
        fmt::format("the first events of process {} may be missing: it started before it "
                    "could be probed",
                    raw(pid)));
  }
  if (setup_.planner.selection().wait) add_process(pid, false).watches_loader = true;
  if (processes_.contains(pid) || raises_by_hand()) look_late_at(pid);
}

std::vector<Module> Coverage::on_exec(Pid pid) {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return {};
  process->second.code_mappings.clear();
  return look_at(pid);
}

void Coverage::on_running_exec(Pid pid) {
  const auto process = processes_.find(pid);
  if (process != processes_.end()) process->second.code_mappings.clear();
  if (process != processes_.end() || !setup_.planner.selection().probes.empty()) look_late_at(pid);
}

// This process waits, but another that ran the same program a moment ago did not.
void Coverage::on_load(Pid pid) {
  if (pid == root_ || program_.layout().config.is_supervised != 0) {
    look_at(pid);
  } else {
    look_late_at(pid);
  }
}

void Coverage::on_leader_exit(Pid pid) {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return;
  if (process->second.is_narrow && !program_.features().uses_multi) {
    warn_once(fmt::format("a few events of process {} may be missing: its main thread ended first",
                          raw(pid)));
  }
  if (process->second.is_narrow) widen(pid);
  add_process(pid, false).watches_loader = true;
}

// Nobody can hit the probes of a process that has ended, and when that process is the target, the
// wait for its links would be most of a short run.
void Coverage::on_exit(Pid pid) {
  const auto process = processes_.find(pid);
  if (process != processes_.end() && pid == root_ && program_.features().uses_multi) {
    Links& links = process->second.scope.links;
    links = leave_to_kernel(std::move(links));
  }
  drop_process(pid);
}

void Coverage::drop_process(Pid pid) {
  if (auto process = processes_.extract(pid))
    closer_.close(std::move(process.mapped().scope.links));
}

void Coverage::let_go(Pid pid) {
  widen(pid);
  drop_process(pid);
  warn_once(
      fmt::format("process {} needs ptrace for itself, so it and its children are traced "
                  "only in the files that are probed already",
                  raw(pid)));
}

void Coverage::widen(std::optional<Pid> pid) {
  is_wide_ = true;
  for (ModuleProbes* module : modules_) attach_sites(*module, wide_);
  store_shared(program_.state().is_wide, 1);
  if (!pid) return;
  set_membership(*pid, bpf::MEMBER_WIDE);
  if (const auto process = processes_.find(*pid); process != processes_.end()) {
    process->second.is_narrow = false;
  }
}

Coverage::Process& Coverage::add_process(Pid pid, bool is_narrow) {
  drop_process(pid);
  if (is_narrow) set_membership(pid, bpf::MEMBER_NARROW);  // a child is born a wide member
  return processes_[pid] = {.scope = {.pid = raw(pid)}, .is_narrow = is_narrow};
}

void Coverage::set_membership(Pid pid, bpf::membership membership) const {
  const std::uint32_t value = membership;
  if (pid == root_) {
    store_shared(program_.state().narrow_root, membership == bpf::MEMBER_NARROW ? raw(pid) : 0);
  }
  const int result = bpf_map_update_elem(program_.map("members"), &pid, &value, BPF_ANY);
  if (result != 0) throw system_error("", "add a process to the kernel's table", -result);
}

std::vector<Pid> Coverage::live_members() const {
  // A key that is deleted meanwhile sends the walk back to the first.
  std::set<Pid> members;
  const int map = program_.map("members");
  Pid pid{};
  for (int steps = 0; steps < kMaxMemberSteps && bpf_map_get_next_key(map, &pid, &pid) == 0;
       ++steps) {
    members.insert(pid);
  }
  std::erase_if(members, has_exited);
  return {members.begin(), members.end()};
}

// Once the run is under way, trouble with one process must not end it.
std::vector<Module> Coverage::look_at(Pid pid) {
  try {
    if (const auto process = processes_.find(pid); process != processes_.end()) {
      std::string mappings = code_mappings_of(pid);
      if (mappings == process->second.code_mappings && !raises_by_hand()) return {};
      process->second.code_mappings = std::move(mappings);
    }
    ProcessModules loaded = read_modules(pid);
    if (setup_.question.stack) unwinder_.learn(pid, loaded.modules);
    cover_modules(pid, loaded.modules);
    for (const Error& error : loaded.unreadable) {
      if (!is_gone(pid)) warn_once(error.what());
    }
    return std::move(loaded.modules);
  } catch (const Error& error) {
    if (!is_gone(pid)) warn_once(error.what());
    return {};
  }
}

void Coverage::look_late_at(Pid pid) {
  const std::size_t known_modules = modules_.size();
  look_at(pid);
  if (modules_.size() == known_modules) return;
  warn_once(
      fmt::format("the first events in {} may be missing: it may have run before it was probed",
                  modules_.back()->plan->module.file->path()));
}

void Coverage::cover_modules(Pid pid, const std::vector<Module>& modules) {
  const auto found = processes_.find(pid);
  Process* process = found != processes_.end() ? &found->second : nullptr;
  const bool takes_new_files = !std::holds_alternative<FileTarget>(setup_.target);
  for (const Module& loaded : modules) {
    if (process != nullptr) attach_watches(loaded, *process);
    if (!takes_new_files && loaded.file->id() != modules_.front()->plan->module.file->id())
      continue;
    const ModulePlan* plan = takes_new_files ? setup_.planner.plan(loaded) : modules_.front()->plan;
    if (plan == nullptr) continue;
    ModuleProbes& module = table_.probes_of(*plan);
    if (std::find(modules_.begin(), modules_.end(), &module) == modules_.end()) {
      modules_.push_back(&module);
    }
    if (is_wide_) attach_sites(module, wide_);
    if (process != nullptr && process->is_narrow) attach_sites(module, process->scope);
    raise_semaphores(pid, loaded, module);
  }
}

void Coverage::attach_sites(ModuleProbes& module, Scope& scope) {
  if (scope.modules.insert(&module).second) table_.attach(module, scope.pid, scope.links);
  // Each exec or dlopen brings the semaphores in anew, at zero.
  if (!module.hand_semaphores.empty() && scope.start_gates.insert(&module).second) {
    const ElfFile& file = *module.plan->module.file;
    attach_gates(file, start_gates(file), bpf::NOTICE_LOADED, scope);
  }
}

// The loader and the C library are in every process, so these gates are always narrow.
void Coverage::attach_watches(const Module& module, Process& process) {
  if (!program_.layout().has_gates || process.gated_files.contains(module.file->id())) return;
  using Offsets = std::vector<FileOffset>;
  const Offsets loads = process.watches_loader ? loader_gates(module) : Offsets();
  const Offsets forks = process.watches_forks && !is_wide_ ? fork_gates(module) : Offsets();
  if (loads.empty() && forks.empty()) return;
  process.gated_files.insert(module.file->id());
  attach_gates(*module.file, loads, bpf::NOTICE_LOADED, process.scope);
  attach_gates(*module.file, forks, bpf::NOTICE_FORKING, process.scope);
}

void Coverage::attach_gates(const ElfFile& file, const std::vector<FileOffset>& offsets,
                            bpf::notice_kind kind, Scope& scope) {
  if (!program_.layout().has_gates) return;
  std::vector<Probe> gates;
  gates.reserve(offsets.size());
  for (const FileOffset offset : offsets) gates.push_back({.offset = offset, .cookie = kind});
  const auto keep = [&](UniqueFd link) {
    if (link) {
      scope.links.push_back(std::move(link));
    } else if (errno != ESRCH) {
      warn_once(system_error(file.path(), "watch it for new files and processes", errno,
                             "their first events may be missed")
                    .what());
    }
  };
  const Features& features = program_.features();
  const int on_gate = program_.entry_point("on_gate");
  const std::string path = fd_path(file.fd());
  if (features.uses_multi) {
    if (!gates.empty()) keep(link_all(on_gate, path, gates, scope.pid));
    return;
  }
  for (const Probe& gate : gates)
    keep(link_one(on_gate, features.uprobe_pmu, path, gate, scope.pid));
}

void Coverage::raise_semaphores(Pid pid, const Module& loaded, const ModuleProbes& module) {
  try {
    hand_semaphores_.raise_in(pid, loaded, module.hand_semaphores);
  } catch (const Error& error) {
    if (is_gone(pid)) return;
    warn_once(fmt::format("markers of {} that have a semaphore may stay silent: {}",
                          loaded.file->path(), error.what()));
  }
}

bool Coverage::raises_by_hand() const {
  return std::any_of(modules_.begin(), modules_.end(),
                     [](const ModuleProbes* module) { return !module->hand_semaphores.empty(); });
}

void Coverage::warn_once(const std::string& text) {
  if (warnings_.size() < kMaxDistinctWarnings && warnings_.insert(text).second) warn(text);
}

void Coverage::begin_detaching() {
  closer_.close(std::exchange(wide_.links, {}));
  while (!processes_.empty()) drop_process(processes_.begin()->first);
  closer_.close(std::exchange(tracepoints_, {}));
}

void Coverage::finish_detaching() {
  hand_semaphores_.lower_all();
  closer_.wait();
}

}  // namespace sdt::kernel
