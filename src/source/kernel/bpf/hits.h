// From a probe's cookie to the answer: each site at the address, in order.
#pragma once

#include "operands.h"
#include "pairs.h"
#include "processes.h"
#include "totals.h"

struct pt_regs {
  __u64 all[REG_COUNT];
};

// The hit's record, and its start's if it has one, are in the workspace.
__noinline int judge(__u32 slot, __u32 spec_index) {
  struct workspace* work = workspace_at(slot);
  const struct spec* spec = spec_at(spec_index);
  if (!work || !spec) return 0;
  const __u32 start_spec_index = config.pairs ? start_record(work)->spec : spec_index;
  const struct spec* start_spec = config.pairs ? spec_at(start_spec_index) : spec;
  if (!start_spec) return 0;

  work->met_unreadable = work->met_cut_string = 0;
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
  if (config.has_text_tests && work->met_cut_string) COUNT_LOSS(cut_strings);
  return 0;
}

// The verifier goes over all the code that a program could call before it drops any, so the two
// most common questions have entry points of their own, which call little.
enum work_kind { ONLY_COUNT, ONLY_SEND, ANY_WORK };

static __always_inline void fire(enum work_kind kind, __u32 slot, __u64 step) {
  const __u32 site = step & STEP_FIELD_MASK;
  const __u32 spec_index = step >> STEP_SPEC_SHIFT & STEP_FIELD_MASK;
  if (kind == ONLY_COUNT) return count_site(site);
  fill_record(slot, site, spec_index);
  struct workspace* work = workspace_at(slot);
  if (!work) return;
  if (work->size >= config.text_limit) COUNT_LOSS(crowded);
  if (kind == ONLY_SEND) {
    if (send(hit_record(work), at_most(work->size, config.area_limit))) COUNT_LOSS(events);
    return;
  }
  const struct spec* spec = config.pairs || config.stack_size ? spec_at(spec_index) : NULL;
  if (spec && config.stack_size && !spec->is_end) capture_stack(slot, spec->word_size);
  if (config.pairs && spec && !spec->is_end) {
    open_start(slot, spec_index);
  } else if (!config.pairs || close_start(slot, spec_index)) {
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

// A waypoint leaves a mark on its frame, which the site that it leads to takes in place of firing.
__noinline int set_mark(__u64 frame, __u32 way, __u32 is_set) {
  const struct place place = {.thread = current_thread(), .group = way, .position = frame};
  const __u8 mark = 1;
  if (is_set) return bpf_map_update_elem(&loop_marks, &place, &mark, BPF_ANY) == 0;
  return bpf_map_delete_elem(&loop_marks, &place) == 0;
}

struct chain {
  __u64 step, flags, stack_pointer;
  __u32 slot;
  __u32 taken;  // the marks that this hit took: a function has a site for each of its names
};

// Whether the hit is not what the site stands for.
static __always_inline int takes_mark(struct chain* chain, __u64 frame, __u32 way) {
  if (set_mark(frame, way, 0)) chain->taken |= way;
  return chain->taken & way;
}

static __always_inline long take_step(enum work_kind kind, struct chain* chain) {
  const __u64 step = chain->step;
  const __u64 condition = step >> STEP_CONDITION_SHIFT & 31;
  const __u64 frame = chain->stack_pointer + (step >> STEP_FRAME_SHIFT) * 8;
  const int is_met = condition == CONDITION_ALWAYS || meets_condition(chain->flags, condition);
  if (step & STEP_IS_WAYPOINT) {
    if (step & WAY_FRESH_CALL) set_mark(frame, WAY_JOINS, 0);
    if (is_met && (step & WAY_JOINS)) set_mark(frame, WAY_JOINS, 1);
    if (is_met && (step & WAY_LOOPS)) set_mark(chain->stack_pointer, WAY_LOOPS, 1);
    return LOOP_DONE;
  }
  const __u32 way = step & STEP_HEEDS_LOOPS ? WAY_LOOPS : WAY_JOINS;
  const __u64 heeds = step & (STEP_HEEDS_LOOPS | STEP_HEEDS_JOINS);
  if (is_met && !(heeds && takes_mark(chain, frame, way))) fire(kind, chain->slot, step);
  if (!(step & STEP_HAS_NEXT)) return LOOP_DONE;
  const __u32 site = step & STEP_FIELD_MASK;
  const __u64* next = bpf_map_lookup_elem(&next_steps, &site);
  if (!next) return LOOP_DONE;
  chain->step = *next;
  return LOOP_ON;
}

static long count_step(__u32 turn, struct chain* chain) { return take_step(ONLY_COUNT, chain); }
static long send_step(__u32 turn, struct chain* chain) { return take_step(ONLY_SEND, chain); }
static long any_step(__u32 turn, struct chain* chain) { return take_step(ANY_WORK, chain); }

// Gives NO_SLOT if all are in use.
static __always_inline __u32 prepare_workspace(struct pt_regs* regs, __u32 pid) {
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
static __always_inline int handle_hit(enum work_kind kind, void* step_callback,
                                      struct pt_regs* regs) {
  struct chain chain = {bpf_get_attach_cookie(regs), regs->all[REG_FLAGS], regs->all[REG_SP]};
  const __u32 pid = current_pid();
  if (!listens_to(pid, chain.step)) return 0;
  if (kind == ANY_WORK && config.stack_size) introduce_mappings(pid, regs->all[REG_IP]);
  if (kind != ONLY_COUNT) {
    chain.slot = prepare_workspace(regs, pid);
    if (chain.slot == NO_SLOT) {
      COUNT_LOSS(events);
      if (kind == ANY_WORK) forget_starts(current_thread());  // or they might meet the wrong ends
      return 0;
    }
  }
  bpf_loop(MAX_LOOP_TURNS, step_callback, &chain, 0);
  if (kind != ONLY_COUNT) release_slot(chain.slot);
  return 0;
}
