#include "source/inprocess/attach/stopped_process.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <future>
#include <set>
#include <thread>

#include "process/command.h"
#include "process/family.h"

namespace sdt::inprocess {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// All other threads wait for one that is in the middle of disk I/O or of a vfork.
constexpr int kMillisecondsToStop = 250;
constexpr int kMillisecondsToLoad = 60'000;
constexpr auto kPatience = 5s;
constexpr std::size_t kScannedStack = 256 << 10;
constexpr std::int64_t kRestartUnlessHandled = -514;  // the kernel's ERESTARTNOHAND

long trace(int request, Pid tid, std::uintptr_t data = 0) {
  return ::syscall(SYS_ptrace, request, raw(tid), 0, data);
}

bool transfer_registers(int request, Pid tid, Registers& registers) {
  iovec piece{&registers, sizeof registers};
  return ::syscall(SYS_ptrace, request, raw(tid), NT_PRSTATUS, &piece) == 0;
}

// The kernel restarts most calls that a stop interrupts, but epoll_wait and a few others fail.
void restart_interrupted_call(StoppedThread& thread) {
  constexpr std::int64_t kClose = 3;
  constexpr std::int64_t kConnect = 42;
  Registers& registers = thread.registers;
  if (registers.system_call < 0 || static_cast<std::int64_t>(registers.rax) != -EINTR ||
      registers.system_call == kClose || registers.system_call == kConnect) {
    return;
  }
  registers.rax = kRestartUnlessHandled;
  thread.store_registers();
}

// False for a thread that has ended.
bool seize(Pid pid, Pid tid, unsigned options) {
  if (trace(PTRACE_SEIZE, tid, PTRACE_O_TRACESYSGOOD | options) == 0) return true;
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
    for (const Pid tid : fresh) trace(PTRACE_INTERRUPT, tid);
    for (const Pid tid : fresh) {
      StoppedThread thread{tid};
      if (await_halt(tid, PTRACE_INTERRUPT, kMillisecondsToStop) == Halt::gone ||
          !transfer_registers(PTRACE_GETREGSET, tid, thread.registers)) {
        continue;
      }
      restart_interrupted_call(thread);
      stopped.push_back(thread);
    }
  }
  if (stopped.empty()) throw process_error(pid, "stop it", ESRCH);
  return stopped;
}

// The tracer is a thread, since only its end lets go of a thread that has yet to stop.
void on_own_thread(const std::function<void()>& work) {
  std::async(std::launch::async, work).get();
}

void let_go(const std::vector<StoppedThread>& threads) {
  for (const StoppedThread& thread : threads) trace(PTRACE_DETACH, thread.tid);
}

}  // namespace

void StoppedThread::store_registers() const {
  Registers copy = registers;
  if (!transfer_registers(PTRACE_SETREGSET, tid, copy))
    throw process_error(tid, "set its registers", errno);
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
      if (request == PTRACE_INTERRUPT) trace(PTRACE_INTERRUPT, tid);
      trace(request == PTRACE_INTERRUPT ? PTRACE_CONT : request, tid,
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
    find_signal_frames(RuntimeAddr{thread.registers.rsp}, 0);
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
    std::array<std::uint8_t, 1> byte{};
    memory.read(entry, byte);
    memory.write(entry, std::array<std::uint8_t, 1>{0xcc});
    trace(PTRACE_CONT, pid);
    StoppedThread thread{pid};
    if (await_halt(pid, PTRACE_CONT, kMillisecondsToLoad) != Halt::trapped ||
        !transfer_registers(PTRACE_GETREGSET, pid, thread.registers)) {
      throw ended();
    }
    memory.write(entry, byte);
    thread.registers.rip = raw(entry);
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

// A frame has %rsp, %rip, the flags, and then the segments of a 64-bit program in one word.
void StoppedProcess::find_signal_frames(RuntimeAddr stack, int depth) {
  constexpr std::uint64_t kSegments = 0x002b'0000'0000'0033;
  constexpr std::uint64_t kCodeAndStack = 0xffff'0000'0000'ffff;
  const Mapping* mapping = mapping_at(stack);
  if (mapping == nullptr || !mapping->writable) return;
  const RuntimeAddr start{raw(stack) & ~std::uint64_t{7}};
  std::vector<std::uint64_t> words(std::min(mapping->end - start, kScannedStack) / 8);
  if (!memory_.try_read(start, {reinterpret_cast<std::uint8_t*>(words.data()), 8 * words.size()}))
    return;
  for (std::size_t i = 3; i < words.size(); ++i) {
    if ((words[i] & kCodeAndStack) != kSegments) continue;
    saved_positions_.push_back(start + 8 * (i - 2));
    // The handler may have a stack of its own.
    const RuntimeAddr interrupted{words[i - 3]};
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
    const std::uint64_t next = raw(destination(RuntimeAddr{thread.registers.rip}));
    if (std::exchange(thread.registers.rip, next) != next) thread.store_registers();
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
