// The few kernel structures that the program reads. libbpf finds each member's real offset in the
// running kernel's BTF, so no kernel headers are needed.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

typedef struct {
  int counter;
} atomic_t;

struct signal_struct {
  atomic_t live;
  unsigned int flags;
};

struct mm_struct {
  unsigned long exec_vm;
  unsigned long start_stack;
};

struct desc_struct {
  __u16 limit0;
};

struct thread_struct {
  struct desc_struct tls_array[3];
  unsigned long fsbase;
};

typedef struct {
  unsigned long sig[1];
} sigset_t;

struct task_struct {
  int pid;
  int tgid;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct signal_struct* signal;
  struct mm_struct* mm;
  __u64 self_exec_id;
  sigset_t blocked;
  struct thread_struct thread;
};

#pragma clang attribute pop

enum { SIGNAL_GROUP_EXIT = 4 };

static __always_inline struct task_struct* current_task(void) {
  return (struct task_struct*)bpf_get_current_task();
}
