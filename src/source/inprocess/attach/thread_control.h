// Making stopped threads do what we want of them. arch/HOST/inprocess defines all of this.
#pragma once

#include <initializer_list>
#include <optional>

#include "source/inprocess/attach/stopped_process.h"
#include "source/inprocess/code_change.h"

namespace sdt::inprocess {

// Restart codes, which only the kernel and a ptracer see.
constexpr std::int64_t kRestartByHandlersFlag = -512;
constexpr std::int64_t kRestartAlways = -513;
constexpr std::int64_t kRestartUnlessHandled = -514;
constexpr std::int64_t kRestartByBlock = -516;

// What can be known of a thread only before it is stopped, if the processor needs that.
std::string look_before_stopping(Pid tid);
// The kernel restarts most calls that a stop interrupts, but epoll_wait and a few others fail.
void restart_interrupted_call(StoppedThread& thread, const std::string& earlier_look);

// On a borrowed thread's stack, below its red zone. Loan::state follows it.
struct alignas(16) LoanFrame {
  std::uint64_t control_header[2];
  std::int32_t fds[3];  // where the control message has them
  std::int32_t socket;
  std::uint64_t signal_mask;
  std::uint64_t scratch;
  std::uint64_t message[7];
  std::uint64_t piece[2];
  std::uint16_t family;
  char name[30];
};
static_assert(offsetof(LoanFrame, fds) == 16 && offsetof(LoanFrame, signal_mask) == 32 &&
                  sizeof(LoanFrame) == 160,
              "the code has these numbers");

// What a borrowed thread runs. It calls a function; makes a system call and stores its result;
// closes the frame's four descriptors; and then restores the thread.
struct LoanCode {
  Bytes instructions;  // the thread's position follows them
  std::size_t system_call_at, after_system_call, closing_at, after_closing;
};
const LoanCode& loan_code();

struct Loan {
  MachineCode state;  // that the code restores
  std::uint64_t position = 0;
  MachineCode vectors;  // that a system call destroys, as ptrace has them
};
// None if the thread has state that could not be restored.
std::optional<Loan> make_loan(const StoppedThread& thread, std::uint64_t signal_mask);

struct LoanCall {
  std::uint64_t callee = 0;  // a system call's number, or a function's address
  std::initializer_list<std::uint64_t> arguments;
  RuntimeAddr frame{};
  RuntimeAddr result{};
};
Registers registers_for(const LoanCall& call, Registers own);
// At LoanCode::after_system_call.
std::int64_t result_of(const Registers& registers, bool is_of_function);

// At LoanCode::after_closing, with an interrupt on its way, and then once that has stopped it.
void prepare_restart(const StoppedThread& thread);
void restore_vectors(Pid tid, const Loan& loan);

}  // namespace sdt::inprocess
