// No jump reaches everywhere without a register. So a borrowed thread that must give itself back
// returns from a signal that it never had.
#include <elf.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <algorithm>
#include <cstring>

#include "source/inprocess/attach/thread_control.h"

namespace sdt::inprocess {
namespace {

// clang-format off
constexpr std::uint32_t kLoanInstructions[] = {
    0xd63f0100,                          // blr x8
    0xaa0003e1,                          // mov x1, x0
    0xd2801588,                          // mov x8, #SYS_getpid: only so that we get control
    0xd4000001,                          // svc #0
    0xb9000260,                          // str w0, [x19]
    0xd2800728,                          // mov x8, #SYS_close
    0xb94013e0, 0xd4000001,              // each of the four
    0xb94017e0, 0xd4000001,
    0xb9401be0, 0xd4000001,
    0xb9401fe0, 0xd4000001,
    0xaa1403e0, 0xaa1503e7,              // mov x0, x20; mov x7, x21: which ptrace cannot set in a call
    0xd2801588, 0xd4000001,              // getpid
    0x910283ff, 0xd2801168, 0xd4000001,  // add sp, sp, #160; rt_sigreturn
    0,
};
// clang-format on

constexpr std::uint64_t kBranchTypeBits = 3 << 10;
constexpr std::uintptr_t kStreamingVectors = 0x40b;  // NT_ARM_SSVE

struct SignalFrame {
  siginfo_t info;
  ucontext_t context;
};

// The records in such a frame, as the kernel's asm/sigcontext.h has them.
struct FloatRecord {
  std::uint32_t magic = 0x46508001, size = 528, status = 0, control = 0;
};
struct VectorRecord {
  std::uint32_t magic = 0x53564501, size = 0;
  std::uint64_t vector_length = 0;
};

// What ptrace has before scalable vectors.
struct VectorHeader {
  std::uint32_t size, most_size;
  std::uint16_t length, most_length, flags, reserved;

  [[nodiscard]] bool is_live() const { return (flags & 1) != 0; }
  // 32 vectors, and 17 predicates.
  [[nodiscard]] std::size_t register_bytes() const { return 32U * length + 17U * length / 8; }
};

bool get(Pid tid, std::uintptr_t set, std::span<std::uint8_t> into) {
  iovec piece{into.data(), into.size()};
  return ::syscall(SYS_ptrace, PTRACE_GETREGSET, raw(tid), set, &piece) == 0;
}

VectorHeader header_of(Pid tid, std::uintptr_t set) {
  VectorHeader header{};
  get(tid, set, writable_memory_of(header));
  return header;
}

}  // namespace

const LoanCode& loan_code() {
  static const LoanCode kLoanCode{memory_of(kLoanInstructions), 12, 16, 20, 72};
  return kLoanCode;
}

// A system call clears what scalable vectors have beyond the usual ones, and ends streaming mode.
std::optional<Loan> make_loan(const StoppedThread& thread, std::uint64_t signal_mask) {
  const Registers& registers = thread.registers;
  user_fpsimd_struct floats{};
  if (!get(thread.tid, NT_PRFPREG, writable_memory_of(floats)) ||
      header_of(thread.tid, kStreamingVectors).is_live())
    return std::nullopt;
  Loan loan;
  MachineCode records;
  const auto append = [&](Bytes bytes) {
    records.insert(records.end(), bytes.begin(), bytes.end());
  };
  append(memory_of(FloatRecord{.status = floats.fpsr, .control = floats.fpcr}));
  append(memory_of(floats.vregs));
  if (const VectorHeader header = header_of(thread.tid, NT_ARM_SVE);
      header.is_live() && !registers.is_waiting()) {
    loan.vectors.resize(header.size);
    if (!get(thread.tid, NT_ARM_SVE, loan.vectors)) return std::nullopt;
    const auto size =
        static_cast<std::uint32_t>((sizeof(VectorRecord) + header.register_bytes() + 15) / 16 * 16);
    append(memory_of(VectorRecord{.size = size, .vector_length = header.length}));
    append(Bytes(loan.vectors).subspan(sizeof header, header.register_bytes()));
  }

  SignalFrame frame{};
  mcontext_t& saved = frame.context.uc_mcontext;
  if (records.size() + 32 > sizeof saved.__reserved) return std::nullopt;
  std::copy(records.begin(), records.end(), saved.__reserved);
  std::copy(std::begin(registers.x), std::end(registers.x), saved.regs);
  saved.sp = registers.sp;
  saved.pc = registers.pc;
  saved.pstate = registers.state;
  std::memcpy(&frame.context.uc_sigmask, &signal_mask, sizeof signal_mask);
  frame.context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;  // no valid change, so none is made
  loan.state.assign(memory_of(frame).begin(), memory_of(frame).end());
  return loan;
}

Registers registers_for(const LoanCall& call, Registers own) {
  own.x[19] = raw(call.result);
  own.x[20] = own.x[0];
  own.x[21] = own.x[7];
  std::copy(call.arguments.begin(), call.arguments.end(), own.x);
  own.x[8] = call.callee;
  own.sp = raw(call.frame);
  own.state &= ~kBranchTypeBits;
  return own;
}

std::int64_t result_of(const Registers& registers, bool is_of_function) {
  return static_cast<std::int64_t>(registers.x[is_of_function ? 1 : 0]);
}

void restore_vectors(Pid tid, const Loan& loan) {
  MachineCode vectors = loan.vectors;
  iovec piece{vectors.data(), vectors.size()};
  if (!vectors.empty() &&
      ::syscall(SYS_ptrace, PTRACE_SETREGSET, raw(tid), NT_ARM_SVE, &piece) != 0)
    throw process_error(tid, "restore its vector registers", errno);
}

}  // namespace sdt::inprocess
