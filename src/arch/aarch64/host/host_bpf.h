// A thread's registers, as an AArch64 kernel shows them to a BPF program.
#pragma once

struct pt_regs {
  __u64 x[31], sp, ip, state;
};

enum { HOST_BRANCHES_ON_REGISTERS = 1 };  // which then lie in the order of their numbers

// In the places of x86's carry, zero, sign and overflow. Its carry is a borrow, and Arm's is not.
static __always_inline __u64 host_flags(const struct pt_regs* regs) {
  const __u64 state = regs->state;
  return (~state >> 29 & 1) | (state >> 30 & 3) << 6 | (state >> 28 & 1) << 11;
}

// As hit programs number them.
static __always_inline void host_copy_registers(__u64* out, const volatile struct pt_regs* regs) {
#pragma unroll
  for (int i = 0; i < 31; ++i) out[i] = regs->x[i];
  out[31] = regs->sp;
  out[32] = regs->ip;
}
