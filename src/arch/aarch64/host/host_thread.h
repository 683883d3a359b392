// A stopped thread, as ptrace has it on AArch64.
#pragma once

#include <sys/ptrace.h>
#include <sys/types.h>

#include <csignal>
#include <cstddef>
#include <cstdint>

namespace sdt {

struct Registers {
  std::uint64_t x[31], sp, pc, state;
  std::uint64_t thread_pointer;
  // The kernel has interrupted a system call with this code, and has put the thread back before it.
  std::int64_t restart_code;

  [[nodiscard]] bool is_waiting() const { return restart_code != 0; }
};

// A signal's frame has the header of its floating-point registers in one word, and these before it.
constexpr bool is_sign_of_signal_frame(std::uint64_t word) { return word == 0x210'4650'8001; }
constexpr std::size_t kWordsBackToPc = 3;
constexpr std::size_t kWordsBackToSp = 4;

// Of a thread that a breakpoint has stopped. It still stands there.
inline std::uint64_t breakpoint_of(pid_t thread) {
  siginfo_t info{};
  ::ptrace(PTRACE_GETSIGINFO, thread, 0, &info);
  return reinterpret_cast<std::uintptr_t>(info.si_addr);
}
inline bool go_back_to_breakpoint(pid_t /*thread*/) { return true; }

}  // namespace sdt
