#include "source/inprocess/attach/thread_control.h"

#include <elf.h>
#include <sys/syscall.h>
#include <sys/uio.h>

namespace sdt::inprocess {
namespace {

constexpr std::uint64_t kDirectionFlag = 0x400;

// clang-format off
constexpr std::uint8_t kCode[] = {
    0xff, 0xd0,              // call *%rax
    0x48, 0x89, 0xc7,        // mov %rax, %rdi
    0xb8, 39, 0, 0, 0,       // mov $SYS_getpid, %eax: only so that we get control
    0x0f, 0x05,              // syscall
    0x41, 0x89, 0x04, 0x24,  // mov %eax, (%r12)
    0x8b, 0x7c, 0x24, 16, 0xb8, 3, 0, 0, 0, 0x0f, 0x05,  // close each of the four
    0x8b, 0x7c, 0x24, 20, 0xb8, 3, 0, 0, 0, 0x0f, 0x05,
    0x8b, 0x7c, 0x24, 24, 0xb8, 3, 0, 0, 0, 0x0f, 0x05,
    0x8b, 0x7c, 0x24, 28, 0xb8, 3, 0, 0, 0, 0x0f, 0x05,
    0xbf, 2, 0, 0, 0, 0x48, 0x8d, 0x74, 0x24, 32, 0x31, 0xd2,  // rt_sigprocmask(SIG_SETMASK, ...)
    0x41, 0xba, 8, 0, 0, 0, 0xb8, 14, 0, 0, 0, 0x0f, 0x05,
    0x48, 0x81, 0xc4, sizeof(LoanFrame), 0, 0, 0,  // add $frame, %rsp
    0x41, 0x5f, 0x41, 0x5e, 0x41, 0x5d, 0x41, 0x5c, 0x5d, 0x5b, 0x41, 0x5b, 0x41, 0x5a,  // pop each
    0x41, 0x59, 0x41, 0x58, 0x58, 0x59, 0x5a, 0x5e, 0x5f,
    0x9d, 0x5c,              // popf; pop %rsp
    0xff, 0x25, 0, 0, 0, 0,  // jmp *0(%rip), and the address follows
};
// clang-format on

bool transfer_registers(int request, Pid tid, Registers& registers) {
  iovec piece{&registers, sizeof registers};
  return ::syscall(SYS_ptrace, request, raw(tid), NT_PRSTATUS, &piece) == 0;
}

// As the kernel would let it go on, where no signal has come.
Registers as_resumed(Registers registers) {
  const auto result = static_cast<std::int64_t>(registers.rax);
  if (registers.is_waiting() &&
      ((result >= kRestartUnlessHandled && result <= kRestartByHandlersFlag) ||
       result == kRestartByBlock)) {
    registers.rax = result == kRestartByBlock ? SYS_restart_syscall : registers.system_call;
    registers.pc -= 2;
  }
  return registers;
}

}  // namespace

bool StoppedThread::load_registers() {
  return transfer_registers(PTRACE_GETREGSET, tid, registers);
}

void StoppedThread::store_registers() const {
  Registers copy = registers;
  if (!transfer_registers(PTRACE_SETREGSET, tid, copy))
    throw process_error(tid, "set its registers", errno);
}

std::string look_before_stopping(Pid /*tid*/) { return {}; }

void restart_interrupted_call(StoppedThread& thread, const std::string& /*earlier_look*/) {
  Registers& registers = thread.registers;
  if (!registers.is_waiting() || static_cast<std::int64_t>(registers.rax) != -EINTR ||
      registers.system_call == SYS_close || registers.system_call == SYS_connect) {
    return;
  }
  registers.rax = kRestartUnlessHandled;
  thread.store_registers();
}

const LoanCode& loan_code() {
  static constexpr LoanCode kLoanCode{kCode, 10, 12, 16, 60};
  return kLoanCode;
}

std::optional<Loan> make_loan(const StoppedThread& thread, std::uint64_t /*signal_mask*/) {
  const Registers resumed = as_resumed(thread.registers);
  Loan loan{.position = resumed.pc};
  for (const Bytes part : {memory_of(resumed).first(offsetof(Registers, system_call)),
                           memory_of(resumed.flags), memory_of(resumed.sp)})
    loan.state.insert(loan.state.end(), part.begin(), part.end());
  return loan;
}

Registers registers_for(const LoanCall& call, Registers own) {
  std::uint64_t* places[] = {&own.rdi, &own.rsi, &own.rdx, &own.r10, &own.r8, &own.r9};
  for (std::size_t i = 0; i < call.arguments.size(); ++i) *places[i] = call.arguments.begin()[i];
  own.rax = call.callee;
  own.system_call = -1;
  own.sp = raw(call.frame);
  own.r12 = raw(call.result);
  own.flags &= ~kDirectionFlag;
  return own;
}

std::int64_t result_of(const Registers& registers, bool is_of_function) {
  return static_cast<std::int64_t>(is_of_function ? registers.rdi : registers.rax);
}

// The registers still say that a call is to be restarted, and system calls keep the vectors.
void prepare_restart(const StoppedThread& /*thread*/) {}
void restore_vectors(Pid /*tid*/, const Loan& /*loan*/) {}

}  // namespace sdt::inprocess
