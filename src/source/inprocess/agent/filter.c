#include "filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include "gate.h"

struct machine {
  uint32_t a;
  uint32_t x;
  uint32_t memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine* machine, struct sock_filter rule,
                     const struct seccomp_data* call) {
  switch (BPF_MODE(rule.code)) {
    case BPF_ABS:
      return rule.k <= sizeof *call - 4 ? ((const uint32_t*)call)[rule.k / 4] : 0;
    case BPF_LEN:
      return sizeof *call;
    case BPF_MEM:
      return machine->memory[rule.k % BPF_MEMWORDS];
    default:
      return rule.k;
  }
}

static uint32_t compute(unsigned operation, uint32_t a, uint32_t b) {
  switch (operation) {
    case BPF_ADD:
      return a + b;
    case BPF_SUB:
      return a - b;
    case BPF_MUL:
      return a * b;
    case BPF_DIV:
      return a / b;
    case BPF_AND:
      return a & b;
    case BPF_OR:
      return a | b;
    case BPF_XOR:
      return a ^ b;
    case BPF_LSH:
      return a << b % 32;
    case BPF_RSH:
      return a >> b % 32;
    default:
      return 0 - a;
  }
}

static uint32_t rules_to_skip(struct sock_filter rule, uint32_t a, uint32_t b) {
  switch (BPF_OP(rule.code)) {
    case BPF_JA:
      return rule.k;
    case BPF_JEQ:
      return a == b ? rule.jt : rule.jf;
    case BPF_JGT:
      return a > b ? rule.jt : rule.jf;
    case BPF_JGE:
      return a >= b ? rule.jt : rule.jf;
    default:
      return (a & b) != 0 ? rule.jt : rule.jf;
  }
}

static uint32_t run_filter(const struct sock_fprog* filter, const struct seccomp_data* call) {
  struct machine machine = {0};
  for (uint64_t next = 0; next < filter->len;) {
    const struct sock_filter rule = filter->filter[next++];
    const uint32_t operand = BPF_SRC(rule.code) == BPF_X ? machine.x : rule.k;
    switch (BPF_CLASS(rule.code)) {
      case BPF_LD:
        machine.a = load(&machine, rule, call);
        break;
      case BPF_LDX:
        machine.x = load(&machine, rule, call);
        break;
      case BPF_ST:
      case BPF_STX:
        machine.memory[rule.k % BPF_MEMWORDS] = rule.code == BPF_ST ? machine.a : machine.x;
        break;
      case BPF_ALU:
        if (BPF_OP(rule.code) == BPF_DIV && operand == 0) return SECCOMP_RET_KILL_THREAD;
        machine.a = compute(BPF_OP(rule.code), machine.a, operand);
        break;
      case BPF_JMP:
        next += rules_to_skip(rule, machine.a, operand);
        break;
      case BPF_RET:
        return BPF_RVAL(rule.code) == BPF_A ? machine.a : rule.k;
      default:
        machine.a = machine.x = BPF_MISCOP(rule.code) == BPF_TAX ? machine.a : machine.x;
    }
  }
  return SECCOMP_RET_KILL_THREAD;
}

static bool allows(const struct sock_fprog* filter, const struct sdt_call_row* row, int64_t any) {
  struct seccomp_data call = {
      .nr = row->number, .arch = HOST_AUDIT_ARCH, .instruction_pointer = (uintptr_t)checked_call};
  for (unsigned i = 0; i < 6; ++i) {
    call.args[i] = row->arguments[i] == SDT_ANY ? any : row->arguments[i];
  }
  const uint32_t action = run_filter(filter, &call) & SECCOMP_RET_ACTION_FULL;
  return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

uint64_t calls_stopped_by(const struct sock_fprog* filter) {
  uint64_t stopped = 0;
  for (unsigned call = 0; call < SDT_CALL_COUNT; ++call) {
    // A rule about a descriptor, a pid, a size or an address lets at most one of these through.
    if (!allows(filter, &call_rows[call], 3) || !allows(filter, &call_rows[call], 0x7fff7ffff000)) {
      stopped |= UINT64_C(1) << call;
    }
  }
  return stopped;
}
