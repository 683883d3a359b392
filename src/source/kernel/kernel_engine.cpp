#include "source/kernel/kernel_engine.h"

#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <future>

#include "base/blocked_signals.h"
#include "base/messages.h"
#include "base/text.h"
#include "catalog/attachable.h"
#include "process/command.h"
#include "process/command_modules.h"
#include "process/family.h"
#include "source/kernel/event_reader.h"
#include "source/kernel/file_mappings.h"
#include "source/kernel/gates.h"
#include "source/kernel/kernel_offsets.h"
#include "source/kernel/process_tracker.h"
#include "source/kernel/supervisor.h"
#include "source/kernel/totals_reader.h"
#include "source/kernel/translators.h"
#include "source/moved_code.h"
#include "source/survivors.h"

namespace sdt {
namespace kernel {
namespace {

using std::chrono::milliseconds;

// The BPF program wakes us only when much is waiting, so this is how late an event can be.
constexpr milliseconds kStreamingLook(10);
constexpr milliseconds kIdleLook(100);
// A process that we did not start has its own work to do.
constexpr std::chrono::nanoseconds kHoldOfOurOwn = std::chrono::seconds(10);
constexpr std::chrono::nanoseconds kHoldOfOthers = std::chrono::seconds(2);
constexpr ino_t kInitialPidNamespace = 0xeffffffc;

std::uint32_t own_pid_namespace() {
  struct stat status {};
  const bool is_nested =
      ::stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != kInitialPidNamespace;
  return is_nested ? status.st_ino : 0;
}

// Through perf events, each site takes a descriptor.
void allow_all_descriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

UniqueFd watch_process(Pid pid) {
  if (raw(pid) == ::getpid()) throw Error({.cause = "sdt-trace cannot trace itself"});
  UniqueFd pidfd = open_pidfd(pid);
  if (pidfd) return pidfd;
  const int code = errno;
  const auto owner = process_of_thread(pid);
  if (!owner || owner == pid) throw process_error(pid, "watch it", code);
  throw Error({.subject = fmt::format("pid {}", raw(pid)),
               .cause = fmt::format("it is a thread of process {}", raw(*owner)),
               .remedy = fmt::format("use -p {} --where 'tid == {}'", raw(*owner), raw(pid))});
}

// None for a process that is laid out as one before it was, as a server's workers are.
std::vector<Module> novel_modules(Pid pid, std::set<std::string>& seen_mappings) {
  try {
    if (seen_mappings.insert(code_mappings_of(pid)).second) return read_modules(pid).modules;
  } catch (const Error&) {
    // It has ended. Any other cause is reported when its turn comes to be attached.
  }
  return {};
}

// It takes as long as all else before the program is loaded.
std::future<bpf::kernel_offsets> read_offsets_meanwhile() {
  quieten_libbpf();
  const BlockedSignals blocked;
  return std::async(std::launch::async | std::launch::deferred, read_kernel_offsets);
}

// All that exists from the loading of the BPF program on.
struct Session {
  Session(const Layout& layout, const Features& features, const SourceSetup& setup,
          std::future<bpf::kernel_offsets>& offsets)
      : program(layout, features, setup.planner.tests(), offsets),
        starts(program, setup.planner),
        events(program, setup, unwinder, starts),
        totals(program, setup.planner, events),
        notices(program.map("notices"), kNoticeRingSize, sizeof(bpf::trap)),
        tracker(program, setup, unwinder) {}

  Unwinder unwinder;
  Program program;
  StartsReader starts;
  EventReader events;
  TotalsReader totals;
  Ring notices;
  ProcessTracker tracker;
};

class KernelEngine final : public Source {
 public:
  explicit KernelEngine(const SourceSetup& setup) : setup_(setup) {}
  ~KernelEngine() override { switch_off(); }

  void start() override {
    offsets_ = read_offsets_meanwhile();
    if (const auto* file = std::get_if<FileTarget>(&setup_.target)) start_on(*file);
    if (const auto* process = std::get_if<ProcessTarget>(&setup_.target)) start_on(*process);
    if (const auto* command = std::get_if<CommandTarget>(&setup_.target)) start_on(*command);
    session_->tracker.begin_run();
  }
  bool poll(std::chrono::nanoseconds longest) override;
  void finish() override;

  std::vector<Row> take_totals(QuestionId question) override {
    if (sink_has_room()) session_->events.drain();
    return session_->totals.take(question);
  }
  Losses losses(QuestionId question) override { return session_->totals.losses(question); }
  [[nodiscard]] Engine engine() const override { return Engine::kernel; }
  Command* command() override { return command_ ? &*command_ : nullptr; }
  [[nodiscard]] std::uint64_t trap_count() const override;
  HistoryCuts read_history(std::uint64_t since, const BreakListener& on_break) override {
    return session_->events.read_history(since, on_break);
  }
  [[nodiscard]] std::uint64_t history_turnover() const override {
    return session_->events.kept().turnover();
  }
  std::vector<SiteCost> take_costs() override { return session_->totals.take_costs(); }
  void drop_unneeded_probes() override { session_->tracker.breakpoints().drop_needless_sites(); }

 private:
  void start_on(const FileTarget& target);
  void start_on(const ProcessTarget& target);
  void start_on(const CommandTarget& target);
  [[nodiscard]] bool libraries_matter() const;
  void plan_all(const std::vector<Module>& modules);
  void plan_target(const std::vector<Module>& modules, const std::string& name);
  void get_ready_for(const CommandTarget& target, const CommandModules& expected,
                     bool may_supervise);
  void load(const Features& features);
  void require_probes() const;
  void watch(int fd, std::uint32_t flags) const;

  [[nodiscard]] bool sink_has_room() const { return setup_.sink.has_room(); }
  void serve_supervisor();
  void read_notices();
  void act_on(const bpf::notice& notice);
  Supervisor::Next act_on(const Supervisor::Stop& stop);
  void unwind_pending_stacks();
  void switch_off();
  void report_gaps() const;

  SourceSetup setup_;
  std::future<bpf::kernel_offsets> offsets_;
  std::optional<Command> command_;
  UniqueFd process_end_;
  int end_fd_ = -1;
  std::unique_ptr<Session> session_;
  std::unique_ptr<Supervisor> supervisor_;
  UniqueFd epoll_;
  bool is_finished_ = false;
};

void KernelEngine::start_on(const FileTarget& target) {
  const Module module = open_module(target.path);
  require_native(*module.file);
  setup_.planner.plan(std::span(&module, 1));
  const ModulePlan* plan = setup_.planner.plan(module);
  setup_.planner.confirm(target.path);
  if (plan == nullptr) {
    throw Error({.subject = target.path,
                 .cause = "nothing in it is selected, and a file gains nothing by waiting",
                 .remedy = "use --wait with -p or a command"});
  }
  require_unmoved_code(all_processes(), setup_.planner.sites());
  load(detect_features());
  session_->tracker.cover_file(*plan);
  require_probes();
}

void KernelEngine::start_on(const ProcessTarget& target) {
  allow_all_descriptors();
  process_end_ = watch_process(target.pid);
  end_fd_ = process_end_.get();
  const ProcessModules loaded = read_modules(target.pid);
  const std::string name = fmt::format("process {}", raw(target.pid));
  plan_target(loaded.modules, name);
  std::set<std::string> seen_mappings;
  std::vector<Pid> family = descendants_of(target.pid);
  for (const Pid child : family) plan_all(novel_modules(child, seen_mappings));
  family.push_back(target.pid);
  require_unmoved_code(family, setup_.planner.sites());
  try {
    setup_.planner.confirm(name);
  } catch (const Error&) {
    // What is missing may be in one of these. In a run that starts, the first look tells of them.
    for (const Error& error : loaded.unreadable) warn(error.what());
    throw;
  }
  load(detect_features());
  session_->tracker.cover_process(target.pid, loaded.modules);
  require_probes();
  read_notices();  // of the children that were born meanwhile
}

void KernelEngine::start_on(const CommandTarget& target) {
  CommandModules expected = find_command_program(target.words);
  require_native(*expected.modules.front().file);
  const bool may_supervise = !needs_ptrace_itself(expected.modules.front());
  if (libraries_matter() || !may_supervise)
    expected = find_command_modules(target.words, target.user);
  plan_target(expected.modules, expected.program);
  setup_.planner.confirm(expected.program);
  try {
    get_ready_for(target, expected, may_supervise);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw KernelEngineFailure(error.diagnosis());
  }
  command()->release();
}

void KernelEngine::get_ready_for(const CommandTarget& target, const CommandModules& expected,
                                 bool may_supervise) {
  const Features features = detect_features();
  // The child comes first: it would hold copies of our descriptors, and inherit our limits.
  Command& command = command_.emplace(target.words, CommandOptions{.user = target.user});
  end_fd_ = command.end_fd();
  if (may_supervise) {
    supervisor_ = std::make_unique<Supervisor>(command.pid());
    if (!supervisor_->has_seized()) supervisor_.reset();
  }
  load(features);
  session_->tracker.cover_command(command.pid(), expected.modules);
  require_probes();
}

// With no description, only the markers of executables are selected.
bool KernelEngine::libraries_matter() const {
  return setup_.planner.has_descriptions() || setup_.planner.any(&Question::stack);
}

void KernelEngine::plan_all(const std::vector<Module>& modules) {
  setup_.planner.plan(native_modules(modules));
}

void KernelEngine::plan_target(const std::vector<Module>& modules, const std::string& name) {
  plan_all(modules);
  const auto translator = translator_among(modules);
  if (!translator || setup_.planner.sites().size() > 0 || setup_.planner.options().wait) return;
  throw Error({.subject = name,
               .cause = fmt::format("what runs under {} would die of a breakpoint", *translator),
               .remedy = "run the program natively to trace it"});
}

void KernelEngine::load(const Features& features) {
  allow_all_descriptors();
  Layout layout = make_layout(setup_.planner, ::get_nprocs_conf());
  bpf::config& config = layout.config;
  ::getentropy(&config.hash_seed, sizeof config.hash_seed);
  config.hold_limit = (command_ ? kHoldOfOurOwn : kHoldOfOthers).count();
  config.pid_namespace = own_pid_namespace();
  config.tracer_pid = ::getpid();
  config.follows_members = !std::holds_alternative<FileTarget>(setup_.target);
  config.is_supervised = supervisor_ != nullptr;
  layout.has_gates = !supervisor_ || libraries_matter();
  session_ = std::make_unique<Session>(layout, features, setup_, offsets_);

  epoll_ = UniqueFd(::epoll_create1(EPOLL_CLOEXEC));
  // Edge-triggered, or one waiting event would wake us, and we would never gather a batch.
  watch(session_->events.ring().fd(), EPOLLET);
  watch(session_->events.key_ring().fd(), EPOLLET);
  watch(session_->notices.fd(), 0);
  watch(session_->tracker.breakpoints().fd(), 0);
  if (end_fd_ >= 0) watch(end_fd_, 0);
  if (supervisor_) {
    supervisor_->set_signalled_map(session_->program.map("signalled"));
    watch(supervisor_->fd(), 0);
  }
}

void KernelEngine::require_probes() const {
  if (session_->tracker.has_probes() || setup_.planner.options().wait) return;
  throw Error({.cause = "the kernel accepted none of the selected sites"});
}

void KernelEngine::watch(int fd, std::uint32_t flags) const {
  epoll_event interest{.events = EPOLLIN | flags, .data = {.fd = fd}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &interest) != 0) {
    throw system_error("", "wait for events", errno);
  }
}

bool KernelEngine::poll(std::chrono::nanoseconds longest) {
  const Layout& layout = session_->program.layout();
  ProcessTracker& tracker = session_->tracker;
  const bool is_behind =
      session_->events.ring().waiting_bytes() >= layout.config.wake_level / 4 && sink_has_room();
  const milliseconds look = layout.streams ? kStreamingLook : kIdleLook;
  const milliseconds timeout =
      std::min(std::chrono::ceil<milliseconds>(longest), tracker.safeguards().time_to_next_look());
  const auto wait = is_behind ? 0 : std::clamp(timeout, milliseconds(0), look).count();
  epoll_event ready[6];
  const int count = ::epoll_wait(epoll_.get(), ready, std::size(ready), static_cast<int>(wait));
  const auto is_ready = [&](int fd) {
    return std::any_of(ready, ready + std::max(count, 0),
                       [fd](const epoll_event& event) { return event.data.fd == fd; });
  };

  tracker.breakpoints().heed_file_changes(is_ready(tracker.breakpoints().fd()));
  read_notices();
  if (supervisor_ && is_ready(supervisor_->fd())) serve_supervisor();
  tracker.safeguards().look();
  session_->events.read_key_texts();
  if (sink_has_room()) session_->events.read_batch();
  session_->starts.sweep(session_->events.host());
  if (is_ready(end_fd_)) {
    warn_of_survivors(tracker.live_members());
    return false;
  }
  // A command would be ended with the run, so it goes on untraced instead.
  return command_ || setup_.planner.options().wait || !tracker.is_exhausted();
}

void KernelEngine::serve_supervisor() {
  supervisor_->serve([this](const Supervisor::Stop& stop) { return act_on(stop); });
}

void KernelEngine::read_notices() {
  bpf::state& state = session_->program.state();
  if (load_shared(state.is_stalled) != 0) store_shared(state.is_stalled, 0);
  session_->notices.drain([&](Bytes message) {
    bpf::notice notice{};
    std::memcpy(&notice, message.data(), sizeof notice);
    if (notice.kind == bpf::NOTICE_TRAPPED || notice.kind == bpf::NOTICE_GAVE_UP) {
      bpf::trap trap{};
      std::memcpy(&trap, message.data(), sizeof trap);
      return session_->tracker.safeguards().on_trap(trap);
    }
    act_on(notice);
    if (notice.kind >= bpf::NOTICE_LOADED) {
      store_shared(state.released[notice.ticket % bpf::MAX_TICKETS], notice.ticket);
    }
  });
}

// They belong to the mappings that a process had, so they come before news of it.
void KernelEngine::unwind_pending_stacks() {
  if (setup_.planner.any(&Question::stack)) session_->events.drain();
}

void KernelEngine::act_on(const bpf::notice& notice) {
  const auto pid = static_cast<Pid>(notice.pid);
  ProcessTracker& tracker = session_->tracker;
  if (notice.kind != bpf::NOTICE_STRANGER) unwind_pending_stacks();
  switch (static_cast<bpf::notice_kind>(notice.kind)) {
    case bpf::NOTICE_FORKED:
      return tracker.on_running_child(pid);
    case bpf::NOTICE_EXECED:
      return tracker.on_running_exec(pid);
    case bpf::NOTICE_EXITED:
      // Its open starts may hold snapshots.
      if (!setup_.planner.any(&Question::reports_open)) session_->unwinder.forget(pid);
      return tracker.on_exit(pid);
    case bpf::NOTICE_LEADER_LEFT:
      return tracker.on_leader_exit(pid);
    case bpf::NOTICE_STRANGER:
      return tracker.safeguards().on_exec(pid);
    case bpf::NOTICE_TRAPPED:
    case bpf::NOTICE_GAVE_UP:
      return;
    case bpf::NOTICE_LOADED:
      return tracker.on_load(pid);
    case bpf::NOTICE_FORKING:
      return tracker.on_forking(pid);
    case bpf::NOTICE_UNMAPPED:
      return session_->unwinder.learn(pid);
  }
}

Supervisor::Next KernelEngine::act_on(const Supervisor::Stop& stop) {
  ProcessTracker& tracker = session_->tracker;
  read_notices();
  unwind_pending_stacks();
  if (stop.reason == Supervisor::Stop::Reason::born) {
    tracker.on_held_child(stop.pid);
  } else if (stop.reason == Supervisor::Stop::Reason::at_gate) {
    tracker.on_load(stop.pid);
  } else if (stop.reason == Supervisor::Stop::Reason::trapped) {
    if (tracker.safeguards().repair_trap(stop.pid, stop.breakpoint)) return Supervisor::Next::retry;
  } else if (const auto modules = tracker.on_exec(stop.pid); !modules.empty() &&
                                                             !translator_among(modules) &&
                                                             needs_ptrace_itself(modules.front())) {
    tracker.let_go(stop.pid);
    return Supervisor::Next::let_go;
  }
  return Supervisor::Next::go_on;
}

// Ends every hold, and makes the probes that are still attached do nothing.
void KernelEngine::switch_off() {
  if (session_) store_shared(session_->program.state().is_off, 1);
  supervisor_.reset();
}

void KernelEngine::finish() {
  if (supervisor_) {
    // Without the supervisor, a copy of a breakpoint is fatal.
    session_->tracker.safeguards().repair_moved_code(session_->tracker.live_members());
    serve_supervisor();
  }
  switch_off();
  const std::uint64_t end_time = monotonic_now();
  if (command_ && command_->has_ended()) command_->finish();
  if (session_ && !is_finished_) {
    session_->program.wait_for_running_hits();
    session_->tracker.detach();
    session_->events.drain();
    session_->events.host().finish(end_time);
    report_gaps();
  }
  is_finished_ = true;
}

std::uint64_t KernelEngine::trap_count() const {
  std::uint64_t count = 0;
  for (const bpf::trap_count& each : session_->program.state().traps) count += each.count;
  return count;
}

void KernelEngine::report_gaps() const {
  const bpf::troubles& losses = session_->program.state().troubles;
  if (losses.members != 0) {
    warn(fmt::format("the kernel's table of processes was full: {} not traced",
                     losses.members == 1 ? "1 was" : fmt::format("{} were", losses.members)));
  }
  if (losses.holds != 0) {
    warn(
        fmt::format("sdt-trace was too slow for the target {}: the first events of a new library "
                    "or process, or the names in a stack, may be missing",
                    counted(losses.holds, "time")));
  }
}

}  // namespace
}  // namespace kernel

bool may_use_kernel_engine() { return kernel::may_load_programs(); }

std::unique_ptr<Source> make_kernel_engine(const SourceSetup& setup) {
  return std::make_unique<kernel::KernelEngine>(setup);
}

}  // namespace sdt
