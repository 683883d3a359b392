// The kernel half of sdt-trace. One program serves every question: `config` says what is asked,
// and each probe's cookie leads to a table of its operands.
//
//   on_hit:  target? -> read operands -> pair with a start -> filter -> count, or send
//   on_gate: holds a thread that has loaded a file, or is about to fork, while the tracer attaches
//   on_fork, on_exec, on_exit: keep track of the target's processes and threads

#include "hits.h"

// The kernel lends its tracing helpers only to programs whose licence is compatible with its own.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("uprobe.s")
int on_counted_hit(struct pt_regs* regs) { return handle_hit(ONLY_COUNT, count_step, regs); }

SEC("uprobe.s")
int on_sent_hit(struct pt_regs* regs) { return handle_hit(ONLY_SEND, send_step, regs); }

SEC("uprobe.s")
int on_hit(struct pt_regs* regs) { return handle_hit(ANY_WORK, any_step, regs); }

// The cookie is the kind of notice.
SEC("uprobe.s")
int on_gate(struct pt_regs* regs) {
  const __u32 kind = bpf_get_attach_cookie(regs) & STEP_FIELD_MASK;
  const __u32 pid = current_pid();
  if (state.is_off || pid == 0 || pid == config.tracer_pid) return 0;
  if (config.follows_members && !is_member(pid)) return 0;
  if (kind == NOTICE_FORKING && *(volatile __u32*)&state.is_wide) return 0;
  if (!config.is_supervised || !hold_by_signal()) hold(kind, pid, regs->all[REG_IP]);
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
    COUNT_LOSS(members);
  } else if (!config.is_supervised) {
    notify(NOTICE_FORKED, pid, 0);
  }
  return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args* context) {
  forget_starts(context->args[1]);  // the id that the thread had: it now has the leader's
  const __u32 pid = current_pid();
  if (!config.is_supervised && is_member(pid)) notify(NOTICE_EXECED, pid, 0);
  return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args* context) {
  forget_starts(current_thread());
  const __u32 pid = current_pid();
  const kernel_pointer shared = word_at(CURRENT(task_signal));
  if (int_at(MEMBER(shared, signal_live)) == 0) {
    if (pid == config.tracer_pid) state.is_off = 1;
    if (pid == state.narrow_root) state.narrow_root = 0;
    const int was_member = config.follows_members && bpf_map_delete_elem(&members, &pid) == 0;
    const int was_known = config.stack_size && bpf_map_delete_elem(&introduced, &pid) == 0;
    if (was_member || was_known) notify(NOTICE_EXITED, pid, 0);
  } else if (is_member(pid) && current_tid() == pid &&
             !(int_at(MEMBER(shared, signal_flags)) & SIGNAL_GROUP_EXIT)) {
    notify(NOTICE_LEADER_LEFT, pid, 0);
  }
  return 0;
}
