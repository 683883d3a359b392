#include "source/kernel/supervisor.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstddef>

#include "base/blocked_signals.h"
#include "host_thread.h"
#include "process/family.h"
#include "source/kernel/bpf/shared.h"

namespace sdt::kernel {
namespace {

constexpr long kFollowed =
    PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
constexpr int kOwnTracees = __WALL | __WNOTHREAD;

// The thread can be cancelled only while it waits.
template <typename Wait>
int cancellably(Wait wait) {
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
  const int result = TEMP_FAILURE_RETRY(wait());
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  return result;
}

int signal_code(pid_t thread) {
  siginfo_t info{};
  ::ptrace(PTRACE_GETSIGINFO, thread, 0, &info);
  return info.si_code;
}

// Ctrl-Z reaches us and the command at once. If we stopped before passing the signal on, the
// command's handler would run only after `fg`, and stop it with nobody left to continue it.
std::atomic<bool> has_passed_suspend = false;
constexpr int kSuspendPauseMilliseconds = 50;
constexpr int kMaxSuspendPauses = 20;  // the signal may have been for us alone

void suspend_after_command(int /*number*/) {
  const int saved_errno = errno;
  std::raise(SIGTSTP);  // it is blocked for now, and a SIGCONT that comes meanwhile cancels it
  for (int pauses = 0; pauses < kMaxSuspendPauses && !has_passed_suspend; ++pauses) {
    ::poll(nullptr, 0, kSuspendPauseMilliseconds);
  }
  ::poll(nullptr, 0, kSuspendPauseMilliseconds);  // for its other processes, and its handler
  sigset_t suspend;
  sigemptyset(&suspend);
  sigaddset(&suspend, SIGTSTP);
  std::signal(SIGTSTP, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &suspend, nullptr);
  has_passed_suspend = false;
  std::signal(SIGTSTP, suspend_after_command);
  errno = saved_errno;
}

}  // namespace

Supervisor::Supervisor(Pid command)
    : command_(command), waiting_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!waiting_) throw system_error("", "make an eventfd", errno);
  sem_init(&turn_, 0, 0);
  const BlockedSignals blocked;
  const auto body = [](void* self) -> void* {
    static_cast<Supervisor*>(self)->run();
    return nullptr;
  };
  if (const int code = pthread_create(&thread_, nullptr, body, this)) {
    throw system_error("", "start a thread", code);
  }
  TEMP_FAILURE_RETRY(sem_wait(&turn_));
  former_suspend_handler_ = std::signal(SIGTSTP, suspend_after_command);
  if (former_suspend_handler_ == SIG_IGN) std::signal(SIGTSTP, SIG_IGN);
}

Supervisor::~Supervisor() {
  std::signal(SIGTSTP, former_suspend_handler_);
  pthread_cancel(thread_);
  pthread_join(thread_, nullptr);
  sem_destroy(&turn_);
}

void Supervisor::set_signalled_map(int map) { signalled_map_ = map; }

void Supervisor::serve(const std::function<Next(const Stop&)>& handle) {
  eventfd_t count = 0;
  if (::eventfd_read(waiting_.get(), &count) != 0) return;
  const std::lock_guard lock(stop_mutex_);
  next_ = handle(stop_);
  sem_post(&turn_);
}

Supervisor::Next Supervisor::ask(const Stop& stop) {
  {
    const std::lock_guard lock(stop_mutex_);
    stop_ = stop;
  }
  ::eventfd_write(waiting_.get(), 1);
  cancellably([&] { return sem_wait(&turn_); });
  return next_;
}

// Stops are only peeked at. A signal that we have not consumed is still delivered if we die.
void Supervisor::run() {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  has_seized_ = ::ptrace(PTRACE_SEIZE, raw(command_), 0, kFollowed) == 0;
  threads_.insert(raw(command_));
  sem_post(&turn_);
  siginfo_t info{};
  const auto peek = [&] { return ::waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | kOwnTracees); };
  while (has_seized_ && cancellably(peek) == 0) {
    if (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED) {
      resume(info.si_pid, info.si_status);
    } else if (info.si_pid == raw(command_)) {
      return;  // its status is for the Command to collect
    } else {
      threads_.erase(info.si_pid);
      ::waitid(P_PID, info.si_pid, &info, WEXITED | WNOHANG | kOwnTracees);
    }
  }
}

void Supervisor::resume(pid_t thread, int status) {
  const int event = status >> 8;
  const int signal = status & 0xff;
  const bool is_new = threads_.insert(thread).second;
  const bool leads_a_process = is_new && (::tgkill(thread, thread, 0) == 0 || errno == EPERM);
  if (leads_a_process) ask({Stop::Reason::born, Pid{thread}});

  if (event == 0) return resume_from_signal(thread, signal);
  auto request = PTRACE_CONT;
  if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    request = PTRACE_LISTEN;  // job control has stopped it, and only SIGCONT may end that
  } else if (event == PTRACE_EVENT_EXEC) {
    // After an exec from another thread, the kernel takes no request until the stop is consumed.
    siginfo_t consumed{};
    ::waitid(P_PID, thread, &consumed, WSTOPPED | WNOHANG | kOwnTracees);
    unsigned long former_id = thread;
    ::ptrace(PTRACE_GETEVENTMSG, thread, 0, &former_id);
    if (static_cast<pid_t>(former_id) != thread) threads_.erase(static_cast<pid_t>(former_id));
    if (ask({Stop::Reason::execed, Pid{thread}}) == Next::let_go) {
      threads_.erase(thread);
      request = PTRACE_DETACH;
    }
  }
  ::ptrace(request, thread, 0, 0);
}

bool Supervisor::undo_trap(pid_t thread) {
  const auto pid = process_of_thread(Pid{thread});
  return pid &&
         ask({Stop::Reason::trapped, *pid, RuntimeAddr{breakpoint_of(thread)}}) == Next::retry &&
         go_back_to_breakpoint(thread);
}

void Supervisor::resume_from_signal(pid_t thread, int signal) {
  if (signal == bpf::HOLD_SIGNAL && bpf_map_delete_elem(signalled_map_, &thread) == 0) {
    if (const auto pid = process_of_thread(Pid{thread})) ask({Stop::Reason::at_gate, *pid});
    // Ours merges with one that another thread had sent already, and that one is the program's.
    if (signal_code(thread) == SI_KERNEL) signal = 0;
  }
  if (signal == SIGTRAP && signal_code(thread) == HOST_BREAKPOINT_SIGNAL_CODE && undo_trap(thread))
    signal = 0;
  ::ptrace(PTRACE_CONT, thread, 0, static_cast<long>(signal));
  if (signal == SIGTSTP) has_passed_suspend = true;
}

}  // namespace sdt::kernel
