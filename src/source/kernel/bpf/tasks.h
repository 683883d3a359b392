// Reading the kernel's own structures, at the offsets that the tracer found in its BTF.
#pragma once

#include "maps.h"
// It needs the types and macros above.
#include "host_bpf.h"

// The kernel's address of a struct task_struct, struct pid, ...
typedef __u64 kernel_pointer;

enum { SIGNAL_GROUP_EXIT = 4, SIGNAL_TRAP = 5, MM_HAS_UPROBES = 1 << 19 };
// In a siginfo_t, and the values of its si_code.
enum { INFO_CODE_AT = 8, INFO_SENDER_AT = 16, FROM_KILL = 0 };

static __always_inline __u32 current_thread(void) { return bpf_get_current_pid_tgid(); }

// It differs from every thread.
static __always_inline __u32 current_process(void) {
  return bpf_get_current_pid_tgid() >> 32 | 1U << 31;
}

// Both give 0 on failure.
static __always_inline __u64 word_at(kernel_pointer address) {
  __u64 word;
  bpf_probe_read_kernel(&word, sizeof word, (const void*)address);
  return word;
}

static __always_inline __u32 int_at(kernel_pointer address) {
  __u32 number;
  bpf_probe_read_kernel(&number, sizeof number, (const void*)address);
  return number;
}

// MEMBER(task, task_mm) is the address of task->mm.
#define MEMBER(object, name) ((object) + state.offsets.name)
#define CURRENT(name) MEMBER(bpf_get_current_task(), name)

static __always_inline const struct pt_regs* current_registers(void) {
  return (void*)bpf_task_pt_regs(bpf_get_current_task_btf());
}

// Whether the kernel has put breakpoints into the current process, for any tracer.
static __always_inline int has_uprobes(void) {
  return (word_at(MEMBER(word_at(CURRENT(task_mm)), mm_flags)) & MM_HAS_UPROBES) != 0;
}

// Whether the current process sent the signal. A sender goes by its pid in the innermost namespace.
static __always_inline int is_own_signal(kernel_pointer info) {
  const kernel_pointer pid = word_at(MEMBER(word_at(CURRENT(task_group_leader)), task_thread_pid));
  const kernel_pointer innermost =
      MEMBER(pid, pid_numbers) + int_at(MEMBER(pid, pid_level)) * state.offsets.upid_size;
  return int_at(info + INFO_SENDER_AT) == int_at(MEMBER(innermost, upid_nr));
}
