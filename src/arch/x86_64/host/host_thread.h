// A stopped thread, as ptrace has it on x86-64.
#pragma once

#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/user.h>

#include <cstddef>
#include <cstdint>

namespace sdt {

struct Registers {
  std::uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
  std::int64_t system_call;  // that it is in; negative for none
  std::uint64_t pc, cs, flags, sp, ss, thread_pointer, gs_base, ds, es, fs, gs;

  [[nodiscard]] bool is_waiting() const { return system_call >= 0; }
};

// A signal's frame has the segments of a 64-bit program in one word, and these before that.
constexpr bool is_sign_of_signal_frame(std::uint64_t word) {
  return (word & 0xffff'0000'0000'ffff) == 0x002b'0000'0000'0033;
}
constexpr std::size_t kWordsBackToPc = 2;
constexpr std::size_t kWordsBackToSp = 3;

// Of a thread that a breakpoint has stopped, an i386 one too.
inline std::uint64_t breakpoint_of(pid_t thread) {
  return ::ptrace(PTRACE_PEEKUSER, thread, offsetof(user, regs.rip), 0) - 1;
}
inline bool go_back_to_breakpoint(pid_t thread) {
  return ::ptrace(PTRACE_POKEUSER, thread, offsetof(user, regs.rip), breakpoint_of(thread)) == 0;
}

}  // namespace sdt
