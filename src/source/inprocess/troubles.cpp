#include "source/inprocess/troubles.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/messages.h"
#include "source/inprocess/inherited_filters.h"
#include "source/inprocess/stray_finder.h"

namespace sdt::inprocess {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenLooks{20};
// No call that cannot wait takes this long, even on a busy machine.
constexpr std::chrono::milliseconds kLongestCall{500};

std::string_view text_of(sdt_trouble trouble) {
  switch (trouble) {
    case SDT_TROUBLE_NO_IDENTITY:
      return "a child's hits are lost: its seccomp filter does not let the agent ask for its pid "
             "and tid; allow getpid and gettid, or use --engine kernel";
    case SDT_TROUBLE_NO_CLOCK:
      return "a process's sandbox lets the agent read no clock, so its hits make no pairs; use "
             "--engine kernel";
    case SDT_TROUBLE_TOO_NESTED:
      return "hits are lost where signal handlers interrupt more than two hits on one thread; "
             "--engine kernel has no such limit";
    case SDT_TROUBLE_NO_ADDRESS_SPACE:
      return "the agent could not map more of its buffers in a process, so hits may be lost there; "
             "raise the process's limit on address space, and allow mremap in its sandbox";
    case SDT_TROUBLE_MISSED_LOADS:
      return "a process opened libraries that are not traced: its agent could not reach sdt-trace, "
             "as in another network namespace or with no descriptor left; use --engine kernel";
    case SDT_TROUBLE_LOADS_FORBIDDEN:
      return "a process opened libraries that are not traced: its seccomp filter may not allow the "
             "calls by which the agent reaches sdt-trace; use --engine kernel";
    case SDT_TROUBLE_READS_FORBIDDEN:
      return "strings, stacks and values behind pointers are unavailable in a process whose "
             "seccomp filter does not allow process_vm_readv; allow it, or use --engine kernel";
    case SDT_TROUBLE_LATE_START:
      return "hits in libraries' constructors are missed: a library that is linked with "
             "-z initfirst ran before the agent; use --engine kernel";
    default:
      return {};  // the count of losses says it all
  }
}

// It leaves the command to be reaped.
std::optional<siginfo_t> end_of(Pid command) {
  siginfo_t info{};
  ::waitid(P_PID, raw(command), &info, WEXITED | WNOHANG | WNOWAIT);
  return info.si_pid != 0 ? std::optional(info) : std::nullopt;
}

// Any signal may come during a call, and so may another thread's exit. But it is no chance if that
// is the first such call.
bool died_of_call(const siginfo_t& end, bool is_clock, bool is_first) {
  if (end.si_code == CLD_EXITED) return is_first && end.si_status != 0;  // from a handler of SIGSYS
  if (is_clock) return end.si_status == SIGSEGV;
  return end.si_status == SIGSYS || (is_first && end.si_status == SIGKILL);  // strict mode
}

}  // namespace

void TroubleWatch::examine(const Trail& trail, Pid command, bool is_last) {
  const std::uint32_t call = trail.word & SDT_TRAIL_CALL;
  if (call > SDT_CALL_RDTSC || (fatal_calls_ >> call & 1) != 0) return;
  const Pid pid{static_cast<pid_t>(trail.word >> 32)};
  const bool is_clock = call == SDT_CALL_RDTSC;
  const bool is_first = (trail.word & SDT_TRAIL_FIRST) != 0 && !call_may_wait(call);
  if (pid == command) {
    const auto end = end_of(command);
    if (!end || !died_of_call(*end, is_clock, is_first)) return;
  } else {
    // A child of fork does not know its pid at first.
    const bool is_gone =
        raw(pid) > 0 ? has_ended(pid) : is_last || Clock::now() - trail.since > kLongestCall;
    if (!is_first || !is_gone) return;
  }
  fatal_calls_ |= std::uint64_t{1} << call;
  __atomic_store_n(&shared_.fatal_calls, fatal_calls_, __ATOMIC_RELAXED);
  const std::string victim = pid == command ? "the command"
                             : raw(pid) > 0 ? fmt::format("the child {}", raw(pid))
                                            : "a child";
  warn(fmt::format(
      "{} died at the agent's {}, which {} forbids; the agent notices only those that are set "
      "through libc, so use --engine kernel",
      victim, is_clock ? "read of the clock" : fmt::format("call of {}", name_of_call(call)),
      is_clock ? "a PR_SET_TSC setting" : "a seccomp filter"));
}

void TroubleWatch::look(Pid command, bool is_last) {
  const Clock::time_point now = Clock::now();
  if (now < next_look_ && !is_last) return;
  next_look_ = now + kPauseBetweenLooks;
  for (std::size_t i = 0; i < has_warned_.size(); ++i) {
    const std::string_view text = text_of(static_cast<sdt_trouble>(i));
    if (has_warned_[i] || text.empty() || load_shared(shared_.troubles[i]) == 0) continue;
    has_warned_[i] = true;
    warn(text);
  }
  for (std::size_t i = 0; i < trails_.size(); ++i) {
    const std::uint64_t word = load_shared(shared_.trails[i].word);
    const bool is_new = word != trails_[i].word;
    if (is_new) trails_[i] = {word, now};
    if (word == 0 || (is_new && !is_last)) continue;
    // The last look has no next one to show that the thread is not just passing.
    if (is_new && (word & SDT_TRAIL_FIRST) != 0) {
      std::this_thread::sleep_until(next_look_);
      if (load_shared(shared_.trails[i].word) != word) continue;
    }
    examine(trails_[i], command, is_last);
  }
}

}  // namespace sdt::inprocess
