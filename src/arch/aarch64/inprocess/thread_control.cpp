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

// What /proc says of a thread that is in a system call.
struct WaitingCall {
  std::uint64_t number, first_argument, sp, after;
  bool operator==(const WaitingCall&) const = default;
};

std::optional<WaitingCall> parse_call(const std::string& text) {
  const auto words = split(trim(text), ' ');
  if (words.size() != 9) return std::nullopt;
  const auto number = [&](std::size_t index) {
    return std::strtoull(words[index].data(), nullptr, 0);
  };
  return WaitingCall{number(0), number(1), number(7), number(8)};
}

// /proc shows the first argument again while the thread seems to be in a call.
std::optional<WaitingCall> failed_call(const StoppedThread& thread) {
  const auto set_number = [&](int number) {
    return transfer(PTRACE_SETREGSET, thread.tid, NT_ARM_SYSTEM_CALL, &number, sizeof number) != 0;
  };
  if (!set_number(static_cast<int>(thread.registers.x[8]))) return std::nullopt;
  const auto call = parse_call(look_before_stopping(thread.tid));
  set_number(-1);
  return call;
}

bool waits_for_events(Pid tid, const WaitingCall& call) {
  constexpr std::uint64_t kNewerWait = 441;  // epoll_pwait2
  return (call.number == SYS_epoll_pwait || call.number == kNewerWait) &&
         link_text(proc_path(tid, fmt::format("fd/{}", call.first_argument))) ==
             "anon_inode:[eventpoll]";
}

// Then the program is due an EINTR anyway.
bool has_signal_to_handle(Pid tid) {
  const auto signals = [&](const char* field) {
    return std::strtoull(status_field(tid, field).c_str(), nullptr, 16);
  };
  return ((signals("SigPnd") | signals("ShdPnd")) & signals("SigCgt") & ~signals("SigBlk")) != 0;
}

// Makes the call again, interrupts it at once, and changes its error into a restart code.
void reenter(StoppedThread& thread, const WaitingCall& call) {
  const auto run_until = [&](Halt wanted, bool interrupts) {
    const bool is_last = wanted == Halt::stopped;
    if (interrupts) ask_ptrace(PTRACE_INTERRUPT, thread.tid);
    ask_ptrace(is_last ? PTRACE_CONT : PTRACE_SYSCALL, thread.tid);
    return await_halt(thread.tid, is_last ? PTRACE_INTERRUPT : PTRACE_SYSCALL,
                      kMillisecondsToReenter) == wanted &&
           thread.load_registers();
  };
  Registers& registers = thread.registers;
  registers.pc -= 4;
  registers.x[0] = call.first_argument;
  thread.store_registers();
  if (!run_until(Halt::at_system_call, false) || !run_until(Halt::at_system_call, true)) return;
  const bool has_failed =
      registers.pc == call.after && static_cast<std::int64_t>(registers.x[0]) == -EINTR;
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
  return try_read_file(proc_path(tid, "syscall")).value_or("");
}

// A thread that has just come back from a signal's handler has the same registers as one whose call
// we have made fail. So there must be a further sign.
void restart_interrupted_call(StoppedThread& thread, const std::string& earlier_look) {
  Registers& registers = thread.registers;
  const auto earlier = parse_call(earlier_look);
  if (earlier == WaitingCall{registers.x[8], registers.x[0], registers.sp, registers.pc + 4}) {
    registers.restart_code = restart_code_of(registers);
    return;
  }
  if (static_cast<std::int64_t>(registers.x[0]) != -EINTR || registers.x[8] == SYS_close ||
      registers.x[8] == SYS_connect || !is_system_call_at(thread.tid, registers.pc - 4)) {
    return;
  }
  const auto call = failed_call(thread);
  if (call && (call == earlier || waits_for_events(thread.tid, *call)) &&
      !has_signal_to_handle(thread.tid))
    reenter(thread, *call);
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
