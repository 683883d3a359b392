// The kernel half of sdt-trace. One program serves every question: `config` says what is asked,
// and each probe's cookie leads to a table of its operands.
//
//   on_hit:  target? -> read operands -> pair with a start -> filter -> count, or send
//   on_gate: holds a thread that has loaded a file, or is about to fork, while the tracer attaches
//   on_fork, on_exec, on_exit: keep track of the target's processes and threads

#include "operands.h"
#include "pairs.h"
#include "processes.h"
#include "totals.h"

// The kernel lends its tracing helpers only to programs whose licence is compatible with its own.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct pt_regs {
  __u64 all[REG_COUNT];
};

// The hit's record, and its start's if it has one, are in the workspace.
__noinline int judge(__u32 slot, __u32 spec_index) {
  struct workspace* work = workspace_at(slot);
  const struct spec* spec = spec_at(spec_index);
  if (config.counts_only || !work || !spec) return 0;
  const __u32 start_spec_index = config.pairs ? start_record(work)->spec : spec_index;
  const struct spec* start_spec = config.pairs ? spec_at(start_spec_index) : spec;
  if (!start_spec) return 0;

  work->met_unreadable = 0;
  if (!config.test_count || (spec->is_unfiltered | start_spec->is_unfiltered) ||
      passes_filter(work, slot, spec->binding, start_spec->binding)) {
    const int is_forwarded = spec->is_forwarded | start_spec->is_forwarded;
    if (config.answer == ANSWER_EVENTS || is_forwarded) {
      const __u64 size = work->size + (config.pairs ? start_record(work)->size : 0);
      if (send(hit_record(work), at_most(size, config.area_limit)) != 0) COUNT_LOSS(events);
      if (is_forwarded) return 0;
    } else {
      add_to_totals(slot, spec_index, start_spec_index);
    }
  }
  if (work->met_unreadable) COUNT_LOSS(unreadable);
  return 0;
}

static __always_inline void fire(__u32 slot, __u64 step) {
  const __u32 site = step & STEP_FIELD_MASK;
  const __u32 spec_index = step >> STEP_SPEC_SHIFT & STEP_FIELD_MASK;
  if (config.counts_only) {
    count_site(site);
    return;
  }
  fill_record(slot, site, spec_index);
  if (!config.pairs) {
    judge(slot, spec_index);
    return;
  }
  const struct spec* spec = spec_at(spec_index);
  if (!spec) return;
  if (!spec->is_end) {
    open_start(slot, spec_index);
  } else if (close_start(slot, spec_index)) {
    judge(slot, spec_index);
  }
}

// `code` is one of x86's condition codes: the odd ones negate the even ones.
static __always_inline int meets_condition(__u64 flags, __u64 code) {
  const __u64 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
  const __u64 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
  const __u64 outcomes = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
                         parity << 5 | less << 6 | (less | zero) << 7;
  return (outcomes >> (code >> 1) ^ code) & 1;
}

// A jump back to a function's first instruction leaves a mark, which the entry probe there takes.
__noinline int set_loop_mark(__u64 stack_pointer, __u32 is_set) {
  const struct place place = {.thread = current_thread(), .position = stack_pointer};
  const __u8 mark = 1;
  if (is_set) return bpf_map_update_elem(&loop_marks, &place, &mark, BPF_ANY) == 0;
  return bpf_map_delete_elem(&loop_marks, &place) == 0;
}

struct chain {
  __u64 step, flags, stack_pointer;
  __u32 slot, is_loop_turn;
};

static long take_step(__u32 turn, struct chain* chain) {
  const __u64 step = chain->step;
  const __u64 condition = step >> STEP_CONDITION_SHIFT & 31;
  if (step & STEP_HEEDS_LOOPS) chain->is_loop_turn |= set_loop_mark(chain->stack_pointer, 0);
  if (condition == CONDITION_ALWAYS || meets_condition(chain->flags, condition)) {
    if (step & STEP_MARKS_LOOP) {
      set_loop_mark(chain->stack_pointer, 1);
    } else if (!(step & STEP_HEEDS_LOOPS) || !chain->is_loop_turn) {
      fire(chain->slot, step);
    }
  }
  if (!(step & STEP_HAS_NEXT)) return LOOP_DONE;
  const __u32 site = step & STEP_FIELD_MASK;
  const __u64* next = bpf_map_lookup_elem(&next_steps, &site);
  if (!next) return LOOP_DONE;
  chain->step = *next;
  return LOOP_ON;
}

// Gives NO_SLOT if all are in use.
static __always_inline __u32 prepare_workspace(struct pt_regs* regs, __u32 pid) {
  if (config.stack_size) introduce_mappings(pid, regs->all[REG_IP]);
  const __u32 slot = take_slot();
  struct workspace* work = workspace_at(slot);
  if (!work) return NO_SLOT;
#pragma unroll
  for (int i = 0; i < REG_COUNT; ++i) work->registers[i] = ((volatile __u64*)regs->all)[i];
  work->pid = pid;
  work->tid = current_tid();
  if (config.answer == ANSWER_EVENTS || config.pairs) work->time = bpf_ktime_get_ns();
  return slot;
}

// The verifier allows calls 8 deep, callbacks included, and the longest way from here is 7.
SEC("uprobe.s")
int on_hit(struct pt_regs* regs) {
  struct chain chain = {bpf_get_attach_cookie(regs), regs->all[REG_FLAGS], regs->all[REG_SP]};
  const __u32 pid = current_pid();
  if (!listens_to(pid, chain.step)) return 0;
  if (!config.counts_only) {
    chain.slot = prepare_workspace(regs, pid);
    if (chain.slot == NO_SLOT) {
      COUNT_LOSS(events);
      forget_starts(current_thread());  // or they might meet the wrong ends
      return 0;
    }
  }
  bpf_loop(MAX_LOOP_TURNS, take_step, &chain, 0);
  if (!config.counts_only) release_slot(chain.slot);
  return 0;
}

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
  struct task_struct* child = (struct task_struct*)context->args[1];
  if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid)) return 0;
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
  struct signal_struct* shared = BPF_CORE_READ(current_task(), signal);
  if (BPF_CORE_READ(shared, live.counter) == 0) {
    if (pid == config.tracer_pid) state.is_off = 1;
    const int was_member = config.follows_members && bpf_map_delete_elem(&members, &pid) == 0;
    const int was_known = config.stack_size && bpf_map_delete_elem(&introduced, &pid) == 0;
    if (was_member || was_known) notify(NOTICE_EXITED, pid, 0);
  } else if (is_member(pid) && current_tid() == pid &&
             !(BPF_CORE_READ(shared, flags) & SIGNAL_GROUP_EXIT)) {
    notify(NOTICE_LEADER_LEFT, pid, 0);
  }
  return 0;
}
