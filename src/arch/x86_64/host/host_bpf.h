// A thread's registers, as an x86-64 kernel shows them to a BPF program.
#pragma once

struct pt_regs {
  __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
  __u64 ip, cs, flags, sp, ss;
};

enum { HOST_BRANCHES_ON_REGISTERS = 0 };

static __always_inline __u64 host_flags(const struct pt_regs* regs) { return regs->flags; }

// As hit programs number them.
static __always_inline void host_copy_registers(__u64* out, const volatile struct pt_regs* regs) {
  *out++ = regs->ax, *out++ = regs->dx, *out++ = regs->cx, *out++ = regs->bx;
  *out++ = regs->si, *out++ = regs->di, *out++ = regs->bp, *out++ = regs->sp;
  *out++ = regs->r8, *out++ = regs->r9, *out++ = regs->r10, *out++ = regs->r11;
  *out++ = regs->r12, *out++ = regs->r13, *out++ = regs->r14, *out++ = regs->r15;
  *out = regs->ip;
}
