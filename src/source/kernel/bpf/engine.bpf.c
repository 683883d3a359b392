// The kernel half of sdt-trace. One program serves every run: `config` says what the run needs, and
// each probe's cookie leads to the hit programs of its sites.
//
//   on_hit:  target? -> run each site's hit program
//   on_gate: holds a thread that has loaded a file, or is about to fork, while the tracer attaches
//   on_fork, on_exec, on_exit: keep track of the target's processes and threads
//   on_signal: tells of a process that a breakpoint may have killed

#include "hits.h"

// The kernel lends its tracing helpers only to programs whose licence is compatible with its own.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("uprobe.s")
int on_counted_hit(struct pt_regs* regs) { return handle_hit(ONLY_COUNT, count_stop, regs); }

SEC("uprobe.s")
int on_sent_hit(struct pt_regs* regs) { return handle_hit(ONLY_SEND, send_stop, regs); }

SEC("uprobe.s")
int on_hit(struct pt_regs* regs) { return handle_hit(ANY_WORK, any_stop, regs); }

static __always_inline int is_semaphore_up(__u64 address) {
  __u16 count = 0;
  bpf_copy_from_user(&count, sizeof count, (const void*)address);
  return count != 0;
}

SEC("uprobe.s")
int on_gate(struct pt_regs* regs) {
  const __u64 cookie = bpf_get_attach_cookie(regs);
  const __u32 kind = cookie & STOP_FIELD_MASK;
  const __s64 to_semaphore = (__s64)cookie >> GATE_SEMAPHORE_SHIFT;
  const __u32 pid = current_pid();
  if (state.is_off || pid == 0 || pid == config.tracer_pid) return 0;
  if (config.follows_members && (!is_member(pid) || is_launcher(pid))) return 0;
  if (to_semaphore != 0 && is_semaphore_up(regs->ip + to_semaphore)) return 0;
  if (kind == NOTICE_FORKING && *(volatile __u32*)&state.is_wide) return 0;
  if (!config.is_supervised || !hold_by_signal()) hold(kind, pid, regs->ip);
  return 0;
}

// It runs before the child does, so the child is a member from its first instruction.
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args* context) {
  const kernel_pointer child = context->args[1];
  if (int_at(MEMBER(child, task_pid)) != int_at(MEMBER(child, task_tgid))) return 0;
  const __u32 pid = pid_of(child);
  if (!is_member(current_pid())) {
    // The tracer may have added a process that had just died, and its pid has now come round.
    if (is_member(pid)) bpf_map_delete_elem(&members, &pid);
    return 0;
  }
  const __u32 membership = MEMBER_WIDE;
  if (bpf_map_update_elem(&members, &pid, &membership, BPF_ANY) != 0) {
    COUNT_TROUBLE(members);
  } else if (!config.is_supervised) {
    notify_or_count(NOTICE_FORKED, pid);
  }
  return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args* context) {
  forget_thread(context->args[1]);  // the id that the thread had: it now has the leader's
  const __u32 pid = current_pid();
  forget_process(pid);
  __u32* membership = config.follows_members ? bpf_map_lookup_elem(&members, &pid) : NULL;
  if (!membership) {
    if (pid != 0 && hears_strangers()) notify(NOTICE_STRANGER, pid, 0);
  } else if (!config.is_supervised) {
    if (*membership == (MEMBER_NARROW | MEMBER_IS_LAUNCHER)) state.narrow_root = pid;
    if (*membership & MEMBER_IS_LAUNCHER) *membership &= ~MEMBER_IS_LAUNCHER;
    notify_or_count(NOTICE_EXECED, pid);
  }
  return 0;
}

// It runs in the thread that gets the signal, once any debugger has let that through.
SEC("raw_tp/signal_deliver")
int on_signal(struct bpf_raw_tracepoint_args* context) {
  if (context->args[0] != SIGNAL_TRAP) return 0;
  const kernel_pointer info = context->args[1];
  const __u32 origin = int_at(info + INFO_CODE_AT);
  struct trap trap = {.notice = {NOTICE_TRAPPED, current_pid()}};
  trap.is_member = is_member(trap.notice.pid);
  if (!trap.is_member && !hears_strangers()) return 0;
  if (origin == HOST_BREAKPOINT_SIGNAL_CODE) {
    trap.address = word_at((kernel_pointer)&current_registers()->ip) - HOST_BREAKPOINT_ADVANCE;
    bpf_probe_read_user(trap.code, sizeof trap.code, (const void*)sample_start(trap.address));
  } else {
    const int is_fatal = word_at(context->args[2]) == 0;  // its handler is SIG_DFL
    if (origin != FROM_KILL || !is_fatal || !is_own_signal(info) || !has_uprobes()) return 0;
    trap.notice.kind = NOTICE_GAVE_UP;
  }
  bpf_get_current_comm(trap.name, sizeof trap.name);
  bpf_ringbuf_output(&notices, &trap, sizeof trap, BPF_RB_FORCE_WAKEUP);
  return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args* context) {
  forget_thread(current_thread());
  const __u32 pid = current_pid();
  const kernel_pointer shared = word_at(CURRENT(task_signal));
  if (int_at(MEMBER(shared, signal_live)) == 0) {
    forget_process(pid);
    if (pid == config.tracer_pid) state.is_off = 1;
    if (pid == state.narrow_root) state.narrow_root = 0;
    const int was_member = config.follows_members && bpf_map_delete_elem(&members, &pid) == 0;
    const int was_known = config.limits.stack_size && bpf_map_delete_elem(&introduced, &pid) == 0;
    if (was_member || was_known) notify(NOTICE_EXITED, pid, 0);
  } else if (is_member(pid) && current_tid() == pid &&
             !(int_at(MEMBER(shared, signal_flags)) & SIGNAL_GROUP_EXIT)) {
    notify(NOTICE_LEADER_LEFT, pid, 0);
  }
  return 0;
}
