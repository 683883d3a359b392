// This kernel hides an interrupted system call from a ptracer. By the time of the stop it has
// either put the thread back before the call, and remembers how to restart it only until the thread
// runs; or it has put the error in the place of the first argument.
#include "source/inprocess/attach/thread_control.h"

#include <elf.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "arch/aarch64/encoding.h"
#include "base/files.h"
#include "base/text.h"

namespace sdt::inprocess {
namespace {

constexpr int kMillisecondsToReenter = 1000;

// Gives the size of the set, or 0.
std::size_t transfer(int request, Pid tid, std::uintptr_t set, void* data, std::size_t size) {
  iovec piece{data, size};
  return ::syscall(SYS_ptrace, request, raw(tid), set, &piece) == 0 ? piece.iov_len : 0;
}

bool is_system_call_at(Pid tid, std::uint64_t address) {
  std::uint64_t word = 0;
  return ::syscall(SYS_ptrace, PTRACE_PEEKTEXT, raw(tid), address, &word) == 0 &&
         static_cast<std::uint32_t>(word) == aarch64::kSystemCall;
}

std::uint64_t sleeps_of(Pid tid) {
  return parse_unsigned(status_field(tid, "voluntary_ctxt_switches")).value_or(0);
}

// What /proc says of a thread that is in a system call.
struct WaitingCall {
  std::uint64_t sleeps, number, first_argument, sp, after;
};

std::optional<WaitingCall> parse_look(const std::string& text) {
  const auto words = split(trim(text), ' ');
  if (words.size() != 10) return std::nullopt;
  const auto number = [&](std::size_t index) {
    return std::strtoull(words[index].data(), nullptr, 0);
  };
  return WaitingCall{number(0), number(1), number(2), number(8), number(9)};
}

// None if the process has several, or too many descriptors to go through while it is stopped.
std::optional<std::uint64_t> only_epoll_of(Pid tid) {
  constexpr std::uint64_t kMostDescriptors = 1024;
  if (parse_unsigned(status_field(tid, "FDSize")) > kMostDescriptors) return std::nullopt;
  std::optional<std::uint64_t> found;
  for (const std::string& name : directory_entries(proc_path(tid, "fd"))) {
    if (link_text(proc_path(tid, "fd/" + name)) != "anon_inode:[eventpoll]") continue;
    if (found) return std::nullopt;
    found = parse_unsigned(name);
  }
  return found;
}

// The error has taken its place. We know it if the thread has slept in that same call since we
// looked, and then only for our stop; or if there is no other that it could be.
std::optional<std::uint64_t> lost_first_argument(const StoppedThread& thread,
                                                 const std::optional<WaitingCall>& earlier) {
  constexpr std::uint64_t kNewerWait = 441;  // epoll_pwait2
  const Registers& now = thread.registers;
  if (now.x[8] != SYS_epoll_pwait && now.x[8] != kNewerWait) return std::nullopt;
  if (earlier && earlier->number == now.x[8] && earlier->sp == now.sp && earlier->after == now.pc &&
      earlier->sleeps + 1 == sleeps_of(thread.tid)) {
    return earlier->first_argument;
  }
  return only_epoll_of(thread.tid);
}

// Then the program is due an EINTR anyway.
bool has_signal_to_handle(Pid tid) {
  const auto signals = [&](const char* field) {
    return std::strtoull(status_field(tid, field).c_str(), nullptr, 16);
  };
  return ((signals("SigPnd") | signals("ShdPnd")) & signals("SigCgt") & ~signals("SigBlk")) != 0;
}

// Makes the call again, interrupts it at once, and changes its error into a restart code.
void reenter(StoppedThread& thread, std::uint64_t first_argument) {
  const auto run_until = [&](Halt wanted, bool interrupts) {
    const bool is_last = wanted == Halt::stopped;
    if (interrupts) ask_ptrace(PTRACE_INTERRUPT, thread.tid);
    ask_ptrace(is_last ? PTRACE_CONT : PTRACE_SYSCALL, thread.tid);
    return await_halt(thread.tid, is_last ? PTRACE_INTERRUPT : PTRACE_SYSCALL,
                      kMillisecondsToReenter) == wanted &&
           thread.load_registers();
  };
  Registers& registers = thread.registers;
  const std::uint64_t after = registers.pc;
  registers.pc -= 4;
  registers.x[0] = first_argument;
  thread.store_registers();
  if (!run_until(Halt::at_system_call, false) || !run_until(Halt::at_system_call, true)) return;
  const bool has_failed =
      registers.pc == after && static_cast<std::int64_t>(registers.x[0]) == -EINTR;
  if (has_failed) {
    // First, so that the kernel sees the code even if we die.
    ask_ptrace(PTRACE_INTERRUPT, thread.tid);
    registers.x[0] = kRestartUnlessHandled;
    thread.store_registers();
  }
  if (run_until(Halt::stopped, true) && has_failed) registers.restart_code = kRestartUnlessHandled;
}

// What the call's code in the kernel returns when it is interrupted.
std::int64_t restart_code_of(const Registers& registers) {
  switch (registers.x[8]) {
    case SYS_nanosleep:
    case SYS_restart_syscall:
      return kRestartByBlock;
    case SYS_clock_nanosleep:
      return (registers.x[1] & TIMER_ABSTIME) != 0 ? kRestartUnlessHandled : kRestartByBlock;
    case SYS_futex: {
      const int command = static_cast<int>(registers.x[1]) & FUTEX_CMD_MASK;
      if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) return kRestartAlways;
      return registers.x[3] != 0 ? kRestartByBlock : kRestartByHandlersFlag;
    }
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_msgrcv:
    case SYS_msgsnd:
      return kRestartUnlessHandled;
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
    case SYS_execveat:
      return kRestartAlways;
    default:
      return kRestartByHandlersFlag;
  }
}

}  // namespace

bool StoppedThread::load_registers() {
  return transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers,
                  offsetof(Registers, thread_pointer)) != 0 &&
         transfer(PTRACE_GETREGSET, tid, NT_ARM_TLS, &registers.thread_pointer, 8) != 0;
}

// A second thread register, where there is one, must be written together with the first.
void StoppedThread::store_registers() const {
  Registers copy = registers;
  std::array<std::uint64_t, 2> pointers{};
  const std::size_t size =
      transfer(PTRACE_GETREGSET, tid, NT_ARM_TLS, pointers.data(), sizeof pointers);
  if ((std::exchange(pointers[0], copy.thread_pointer) != copy.thread_pointer &&
       transfer(PTRACE_SETREGSET, tid, NT_ARM_TLS, pointers.data(), size) == 0) ||
      transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &copy, offsetof(Registers, thread_pointer)) ==
          0) {
    throw process_error(tid, "set its registers", errno);
  }
}

std::string look_before_stopping(Pid tid) {
  const std::uint64_t sleeps = sleeps_of(tid);
  return fmt::format("{} {}", sleeps, try_read_file(proc_path(tid, "syscall")).value_or(""));
}

void restart_interrupted_call(StoppedThread& thread, const std::string& earlier_look) {
  Registers& registers = thread.registers;
  const auto earlier = parse_look(earlier_look);
  if (earlier && earlier->number == registers.x[8] && earlier->first_argument == registers.x[0] &&
      earlier->sp == registers.sp && earlier->after == registers.pc + 4) {
    registers.restart_code = restart_code_of(registers);
    return;
  }
  if (static_cast<std::int64_t>(registers.x[0]) != -EINTR ||
      !is_system_call_at(thread.tid, registers.pc - 4) || has_signal_to_handle(thread.tid)) {
    return;
  }
  if (const auto argument = lost_first_argument(thread, earlier)) reenter(thread, *argument);
}

// The kernel takes the first argument of the call to restart from the last one that was made.
void prepare_restart(const StoppedThread& thread) {
  if (!thread.registers.is_waiting()) return;
  StoppedThread interrupted = thread;
  interrupted.registers.pc += 4;
  interrupted.registers.x[0] = thread.registers.restart_code;
  interrupted.store_registers();
}

}  // namespace sdt::inprocess
