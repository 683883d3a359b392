#include "source/inprocess/attach/stopped_process.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <future>
#include <map>
#include <set>
#include <thread>

#include "process/command.h"
#include "process/family.h"
#include "source/code_units.h"
#include "source/inprocess/attach/thread_control.h"

namespace sdt::inprocess {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// All other threads wait for one that is in the middle of disk I/O or of a vfork.
constexpr int kMillisecondsToStop = 250;
constexpr int kMillisecondsToLoad = 60'000;
constexpr auto kPatience = 5s;
constexpr std::size_t kScannedStack = 256 << 10;

// False for a thread that has ended.
bool seize(Pid pid, Pid tid, unsigned options) {
  if (ask_ptrace(PTRACE_SEIZE, tid, PTRACE_O_TRACESYSGOOD | options) == 0) return true;
  const int code = errno;
  const std::string state = status_field(tid, "State");
  if (code == ESRCH || state.empty() || state[0] == 'Z' || state[0] == 'X') return false;
  if (const std::string tracer = status_field(tid, "TracerPid"); tracer != "0")
    throw NotNow{fmt::format("process {} traces it", tracer)};
  throw process_error(pid, "stop it with ptrace", code);
}

std::vector<StoppedThread> stop_threads(Pid pid) {
  std::vector<StoppedThread> stopped;
  for (std::set<Pid> seen;;) {
    std::vector<Pid> fresh = threads_of(pid);
    std::erase_if(fresh, [&](Pid tid) { return !seen.insert(tid).second; });
    if (fresh.empty()) break;
    std::erase_if(fresh, [&](Pid tid) { return !seize(pid, tid, 0); });
    std::map<Pid, std::string> looks;
    for (const Pid tid : fresh) looks[tid] = look_before_stopping(tid);
    for (const Pid tid : fresh) ask_ptrace(PTRACE_INTERRUPT, tid);
    // One that does not stop is no reason to let the calls of the others fail.
    std::exception_ptr delay;
    for (const Pid tid : fresh) {
      try {
        StoppedThread thread{tid};
        if (await_halt(tid, PTRACE_INTERRUPT, delay ? 0 : kMillisecondsToStop) == Halt::gone ||
            !thread.load_registers()) {
          continue;
        }
        restart_interrupted_call(thread, looks[tid]);
        stopped.push_back(thread);
      } catch (const NotNow&) {
        if (!delay) delay = std::current_exception();
      }
    }
    if (delay) std::rethrow_exception(delay);
  }
  if (stopped.empty()) throw process_error(pid, "stop it", ESRCH);
  return stopped;
}

// The tracer is a thread, since only its end lets go of a thread that has yet to stop.
void on_own_thread(const std::function<void()>& work) {
  std::async(std::launch::async, work).get();
}

void let_go(const std::vector<StoppedThread>& threads) {
  for (const StoppedThread& thread : threads) ask_ptrace(PTRACE_DETACH, thread.tid);
}

}  // namespace

long ask_ptrace(int request, Pid tid, std::uintptr_t data) {
  return ::syscall(SYS_ptrace, request, raw(tid), 0, data);
}

// It only peeks at a stop. So the kernel still delivers a signal if we die, and a command's status
// is left for its parent.
Halt await_halt(Pid tid, int request, int milliseconds) {
  const Clock::time_point start = Clock::now();
  for (;;) {
    siginfo_t info{};
    if (::waitid(P_PID, raw(tid), &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 ||
        (info.si_pid != 0 && info.si_code != CLD_TRAPPED)) {
      return Halt::gone;
    }
    const int event = info.si_status >> 8;
    if (info.si_pid == 0) {
      const auto waited = Clock::now() - start;
      if (waited > 1ms * milliseconds)
        throw NotNow{fmt::format("its thread {} does not stop", raw(tid))};
      waited < 100us ? std::this_thread::yield() : std::this_thread::sleep_for(20us);
    } else if (event == PTRACE_EVENT_EXEC) {
      return Halt::execed;
    } else if (event == PTRACE_EVENT_STOP && request == PTRACE_INTERRUPT) {
      return Halt::stopped;
    } else if (info.si_status == (SIGTRAP | 0x80)) {
      return Halt::at_system_call;
    } else if (info.si_status == SIGTRAP && request == PTRACE_CONT) {
      return Halt::trapped;
    } else {
      if (request == PTRACE_INTERRUPT) ask_ptrace(PTRACE_INTERRUPT, tid);
      ask_ptrace(request == PTRACE_INTERRUPT ? PTRACE_CONT : request, tid,
                 event == 0 ? info.si_status : 0);
    }
  }
}

StoppedProcess::StoppedProcess(Pid pid, std::vector<StoppedThread> threads)
    : pid_(pid),
      threads_(std::move(threads)),
      memory_(pid, ProcessMemory::Access::read_write),
      mappings_(read_mappings(pid)) {
  for (const StoppedThread& thread : threads_)
    find_signal_frames(RuntimeAddr{thread.registers.sp}, 0);
}

void StoppedProcess::hold(Pid pid, const Work& work) {
  on_own_thread([&] {
    StoppedProcess process(pid, stop_threads(pid));
    work(process);
    let_go(process.threads_);
  });
}

// It has run none of its own code until we let go, and so may die with us.
void StoppedProcess::hold_at_entry(Command& command, const Work& work) {
  on_own_thread([&] {
    const Pid pid = command.pid();
    const auto ended = [&] {
      return Error({command.program(), "it ended before its own code began",
                    "check that it runs by itself"});
    };
    if (!seize(pid, pid, PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC)) throw ended();
    auto release = std::async(std::launch::async, &Command::release, &command);
    const Halt first = await_halt(pid, PTRACE_CONT, kMillisecondsToLoad);
    release.get();
    if (first != Halt::execed) throw ended();
    const ProcessMemory memory(pid, ProcessMemory::Access::read_write);
    const RuntimeAddr entry = auxiliary_address(pid, AT_ENTRY, 8).value_or(RuntimeAddr{});
    std::array<std::uint8_t, kUnitSize> unit{};
    memory.read(entry, unit);
    memory.write(entry, memory_of(kBreakpoint));
    ask_ptrace(PTRACE_CONT, pid);
    StoppedThread thread{pid};
    if (await_halt(pid, PTRACE_CONT, kMillisecondsToLoad) != Halt::trapped ||
        !thread.load_registers()) {
      throw ended();
    }
    memory.write(entry, unit);
    thread.registers.pc = raw(entry);
    thread.store_registers();
    StoppedProcess process(pid, {thread});
    work(process);
    let_go(process.threads_);
  });
}

const Mapping* StoppedProcess::mapping_at(RuntimeAddr address) const {
  const auto found = std::partition_point(mappings_.begin(), mappings_.end(),
                                          [&](const Mapping& each) { return each.end <= address; });
  return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

void StoppedProcess::find_signal_frames(RuntimeAddr stack, int depth) {
  const Mapping* mapping = mapping_at(stack);
  if (mapping == nullptr || !mapping->writable) return;
  const RuntimeAddr start{raw(stack) & ~std::uint64_t{7}};
  std::vector<std::uint64_t> words(std::min(mapping->end - start, kScannedStack) / 8);
  if (!memory_.try_read(start, {reinterpret_cast<std::uint8_t*>(words.data()), 8 * words.size()}))
    return;
  for (std::size_t i = kWordsBackToSp; i < words.size(); ++i) {
    if (!is_sign_of_signal_frame(words[i])) continue;
    saved_positions_.push_back(start + 8 * (i - kWordsBackToPc));
    // The handler may have a stack of its own.
    const RuntimeAddr interrupted{words[i - kWordsBackToSp]};
    if (interrupted - start >= 8 * words.size() && depth < 2)
      find_signal_frames(interrupted, depth + 1);
  }
}

std::vector<RuntimeAddr> StoppedProcess::positions() {
  std::vector<RuntimeAddr> all;
  move_positions([&](RuntimeAddr position) { return all.emplace_back(position); });
  return all;
}

void StoppedProcess::move_positions(const std::function<RuntimeAddr(RuntimeAddr)>& destination) {
  for (StoppedThread& thread : threads_) {
    const std::uint64_t next = raw(destination(RuntimeAddr{thread.registers.pc}));
    if (std::exchange(thread.registers.pc, next) != next) thread.store_registers();
  }
  for (const RuntimeAddr slot : saved_positions_) {
    RuntimeAddr position{};
    memory_.read(slot, writable_memory_of(position));
    if (const RuntimeAddr next = destination(position); next != position)
      memory_.write(slot, memory_of(next));
  }
}

void with_patience(Pid pid, const std::function<void()>& work) {
  const Clock::time_point deadline = Clock::now() + kPatience;
  for (auto pause = 200us;;
       pause = std::min<decltype(pause)>(2 * pause, 1ms * kMillisecondsToStop)) {
    try {
      return work();
    } catch (const NotNow& obstacle) {
      if (Clock::now() < deadline) {
        std::this_thread::sleep_for(pause);
        continue;
      }
      throw Error({fmt::format("pid {}", raw(pid)), "it cannot be changed now: " + obstacle.why,
                   "try again later, or run as root with --engine kernel"});
    }
  }
}

}  // namespace sdt::inprocess
