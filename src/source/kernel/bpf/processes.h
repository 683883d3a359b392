// Who is a target, and making a thread wait for the tracer.
#pragma once

#include "tasks.h"

struct numbering {
  kernel_pointer pid;
  __u32 number;
};

static long try_namespace(__u32 level, struct numbering* numbering) {
  const kernel_pointer entry =
      MEMBER(numbering->pid, pid_numbers) + level * state.offsets.upid_size;
  const kernel_pointer space = word_at(MEMBER(entry, upid_ns));
  if (int_at(MEMBER(space, namespace_inum)) != config.pid_namespace) return LOOP_ON;
  numbering->number = int_at(MEMBER(entry, upid_nr));
  return LOOP_DONE;
}

// A thread's id in the tracer's pid namespace; 0 if it has none there.
__noinline int number_in_our_namespace(kernel_pointer task) {
  if (!config.pid_namespace) return 0;
  struct numbering numbering = {.pid = word_at(MEMBER(task, task_thread_pid))};
  bpf_loop(int_at(MEMBER(numbering.pid, pid_level)) + 1, try_namespace, &numbering, 0);
  return numbering.number;
}

static __always_inline __u32 pid_of(kernel_pointer task) {
  if (!config.pid_namespace) return int_at(MEMBER(task, task_tgid));
  return number_in_our_namespace(word_at(MEMBER(task, task_group_leader)));
}

static __always_inline __u32 current_pid(void) {
  return config.pid_namespace ? pid_of(bpf_get_current_task()) : bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_tid(void) {
  return config.pid_namespace ? number_in_our_namespace(bpf_get_current_task())
                              : bpf_get_current_pid_tgid();
}

static __always_inline int is_member(__u32 pid) {
  return config.follows_members && bpf_map_lookup_elem(&members, &pid);
}

static __always_inline int is_launcher(__u32 pid) {
  const __u32* membership = config.follows_members ? bpf_map_lookup_elem(&members, &pid) : NULL;
  return membership && (*membership & MEMBER_IS_LAUNCHER);
}

// A process can be under narrow and wide probes at once, and listens to one kind only.
static __always_inline int listens_to(__u32 pid, __u64 cookie) {
  if (state.is_off) return 0;
  if (!config.follows_members) return pid != config.tracer_pid;
  if (pid == state.narrow_root && pid != 0) return (cookie & STOP_IS_NARROW) != 0;
  const __u32* membership = bpf_map_lookup_elem(&members, &pid);
  return membership && *membership == (cookie & STOP_IS_NARROW ? MEMBER_NARROW : MEMBER_WIDE);
}

static __always_inline long notify(__u32 kind, __u32 pid, __u32 ticket) {
  struct notice notice = {kind, pid, ticket};
  return bpf_ringbuf_output(&notices, &notice, sizeof notice, BPF_RB_FORCE_WAKEUP);
}

// For news that does not hold the thread, but that the tracer needs to probe it.
static __always_inline void notify_or_count(__u32 kind, __u32 pid) {
  if (notify(kind, pid, 0) != 0) COUNT_TROUBLE(holds);
}

// Strangers may take only half of the ring.
static __always_inline int hears_strangers(void) {
  return state.hears_all && bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) <
                                bpf_ringbuf_query(&notices, BPF_RB_RING_SIZE) / 2;
}

// The signal stops a ptraced thread without its knowing, and the tracer then discards it.
static __always_inline int hold_by_signal(void) {
  if (word_at(CURRENT(task_blocked)) >> (HOLD_SIGNAL - 1) & 1) return 0;
  const __u32 tid = current_tid();
  const __u8 yes = 1;
  if (bpf_map_update_elem(&signalled, &tid, &yes, BPF_ANY) != 0) return 0;
  if (bpf_send_signal_thread(HOLD_SIGNAL) == 0) return 1;
  bpf_map_delete_elem(&signalled, &tid);
  return 0;
}

struct wait {
  __u64 deadline;
  __u64 readable_address;
  __u32 ticket;
};

static __always_inline int may_go_on(const struct wait* wait) {
  const volatile struct state* now = &state;
  return now->is_off || now->released[wait->ticket % MAX_TICKETS] == wait->ticket;
}

// The copy is there to offer the processor to others, the tracer among them, on a kernel that does
// not preempt.
static long spin_once(__u32 turn, const struct wait* wait) {
  if (may_go_on(wait) || bpf_ktime_get_ns() > wait->deadline) return LOOP_DONE;
  char byte = 0;
  bpf_copy_from_user_task(&byte, 1, (void*)wait->readable_address, bpf_get_current_task_btf(), 0);
  return LOOP_ON;
}

static long spin_round(__u32 turn, const struct wait* wait) {
  return bpf_loop(MAX_LOOP_TURNS, spin_once, (void*)wait, 0) < MAX_LOOP_TURNS ? LOOP_DONE : LOOP_ON;
}

// Keeps the thread here until the tracer has dealt with the notice. Unlike SIGSTOP, spinning is not
// seen by the process's parent, and it ends by itself whatever becomes of the tracer.
__noinline int hold(__u32 kind, __u32 pid, __u64 readable_address) {
  const struct wait wait = {
      .deadline = bpf_ktime_get_ns() + config.hold_limit,
      .readable_address = readable_address,
      .ticket = __sync_fetch_and_add(&state.last_ticket, 1) + 1,
  };
  if (notify(kind, pid, wait.ticket) == 0 && !state.is_stalled) {
    bpf_loop(MAX_LOOP_TURNS, spin_round, (void*)&wait, 0);
    if (may_go_on(&wait)) return 0;
    state.is_stalled = 1;
  }
  COUNT_TROUBLE(holds);
  return 0;
}

// A stack is unwound later, when the process may be gone, so its mappings must be read now. A
// program that keeps making code, as a JIT compiler does, is held only so many times.
enum { MAX_HOLDS_FOR_MAPPINGS = 256 };

__noinline int introduce_mappings(__u32 pid, __u64 readable_address) {
  if (!config.limits.stack_size || config.is_supervised || pid == 0) return 0;
  struct known_mappings now = {
      .exec_id = word_at(CURRENT(task_self_exec_id)),
      .code_pages = word_at(MEMBER(word_at(CURRENT(task_mm)), mm_exec_vm)),
  };
  const struct known_mappings* known = bpf_map_lookup_elem(&introduced, &pid);
  if (known && known->exec_id == now.exec_id) {
    if (known->code_pages == now.code_pages || known->holds >= MAX_HOLDS_FOR_MAPPINGS) return 0;
    now.holds = known->holds + 1;
  }
  const struct known_mappings nothing = {.exec_id = -1};
  if (!known && bpf_map_update_elem(&introduced, &pid, &nothing, BPF_ANY) != 0) return 0;
  hold(NOTICE_UNMAPPED, pid, readable_address);
  bpf_map_update_elem(&introduced, &pid, &now, BPF_EXIST);
  return 0;
}
