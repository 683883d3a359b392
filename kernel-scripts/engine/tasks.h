// Reading the kernel's own structures, at the offsets that the tracer found in its BTF.
#pragma once

#include "maps.h"

// The kernel's address of a struct task_struct, struct pid, ...
typedef __u64 kernel_pointer;

enum { SIGNAL_GROUP_EXIT = 4 };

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
#define MEMBER(object, name) ((object) + config.offsets.name)
#define CURRENT(name) MEMBER(bpf_get_current_task(), name)
