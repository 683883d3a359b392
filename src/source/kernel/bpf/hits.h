// From a probe's cookie to the answer: each site at the address, in order.
#pragma once

#include "cells.h"
#include "processes.h"
#include "starts.h"
#include "tail_calls.h"
#include "target.h"

// The verifier goes over all the code that a program could call before it drops any, so the two
// most common runs have entry points of their own, which call little.
enum work_kind { ONLY_COUNT, ONLY_SEND, ANY_WORK };

static __always_inline long perform_next(struct hit* hit, __u32 features) {
  const __u32 index = hit->on.next_step;
  const struct hit_step* step = bpf_map_lookup_elem(&steps, &index);
  const int distance = step ? hit_perform(hit, step, features) : 0;
  hit->on.next_step += distance;
  return distance == 0 ? LOOP_DONE : LOOP_ON;
}

static long perform_sending(__u32 turn, struct hit** hit) { return perform_next(*hit, 0); }
static long perform_any(__u32 turn, struct hit** hit) { return perform_next(*hit, HIT_EVERYTHING); }

static __always_inline const struct hit_step* first_step(__u64 stop) {
  const __u32 program = stop >> STOP_PROGRAM_SHIFT & STOP_FIELD_MASK;
  return bpf_map_lookup_elem(&steps, &program);
}

static __always_inline void fire(enum work_kind kind, __u32 slot, __u64 stop) {
  const __u32 site = stop & STOP_FIELD_MASK;
  if (kind == ONLY_COUNT) {
    count_site(site);
    return;
  }
  const struct hit_step* first = first_step(stop);
  struct workspace* work = workspace_at(slot);
  if (!first) return;
  if (!work) {
    lose(first->detail, HIT_LOST_EVENTS);
    return;
  }
  struct hit* hit = &work->hit;
  hit_begin(hit, first, site);
  hit->on.next_step = (stop >> STOP_PROGRAM_SHIFT & STOP_FIELD_MASK) + 1;
  hit->on.goroutine = 0;
  // The tables' keys are as long as the longest question's.
  if (kind == ANY_WORK && hit_uses(HIT_KEYS)) __builtin_memset(&hit->key, 0, sizeof hit->key);
  bpf_loop(HIT_MAX_STEPS, kind == ONLY_SEND ? perform_sending : perform_any, &hit, 0);
  hit_finish(hit);
}

// `code` is one of x86's condition codes: the odd ones negate the even ones.
static __always_inline int meets_condition(__u64 flags, __u64 code) {
  const __u64 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
  const __u64 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
  const __u64 outcomes = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
                         parity << 5 | less << 6 | (less | zero) << 7;
  return (outcomes >> (code >> 1) ^ code) & 1;
}

// `code` is a RegisterTest's condition; see site/condition.h.
static __always_inline int meets_register_test(__u32 code) {
  const __u32 bits = code >> 6 & 127;
  const __u64 mask = bits < 64 ? 1ULL << bits : bits == 64 ? 0xffffffff : ~0ULL;
  const __u64 word = word_at((kernel_pointer)current_registers() + 8 * (code >> 1 & 31));
  return ((word & mask) != 0) == (code & 1);
}

// A waypoint leaves a mark on its frame, which the site that it leads to takes in place of firing.
__noinline int set_mark(__u64 frame, __u32 way, __u32 is_set) {
  const struct hit_place place = {current_thread(), way, frame};
  const __u8 mark = 1;
  if (is_set) return bpf_map_update_elem(&loop_marks, &place, &mark, BPF_ANY) == 0;
  return bpf_map_delete_elem(&loop_marks, &place) == 0;
}

struct chain {
  struct waiting_call hit;  // its `stop` is the first of those that wait, or 0
  __u64 stop;
  __u64 ending_frame;  // in which the calls that wait are over; 0 for none
  __u32 slot;
  __u32 taken;  // the marks that this hit took: a function has a site for each of its names
};

// Whether the hit is not what the site stands for.
static __always_inline int takes_mark(struct chain* chain, __u64 frame, __u32 way) {
  if (set_mark(frame, way, 0)) chain->taken |= way;
  return chain->taken & way;
}

static __always_inline int is_met(const struct chain* chain) {
  const __u64 condition = chain->stop >> STOP_CONDITION_SHIFT & 31;
  if (HOST_BRANCHES_ON_REGISTERS && condition == CONDITION_OF_REGISTER)
    return meets_register_test(chain->stop >> STOP_PROGRAM_SHIFT);
  return condition == CONDITION_ALWAYS || meets_condition(chain->hit.flags, condition);
}

static __always_inline int awaits_return(enum work_kind kind, __u64 stop) {
  if (kind != ANY_WORK || !hit_uses(HIT_TAIL_CALLS)) return 0;
  const struct hit_step* first = first_step(stop);
  return first && (first->flags & HIT_AWAITS_RETURN);
}

static __always_inline int go_to_next_stop(struct chain* chain) {
  const __u32 site = chain->stop & STOP_FIELD_MASK;
  const __u64* next = chain->stop & STOP_HAS_NEXT ? bpf_map_lookup_elem(&next_stops, &site) : NULL;
  if (next) chain->stop = *next;
  return next != NULL;
}

static __always_inline void follow_tail_calls(struct chain* chain, __u64 frame, __u32 ways) {
  struct workspace* work = workspace_at(chain->slot);
  if (chain->hit.stop == 0) chain->hit.address = 0;
  if (config.has_budget && state.ignores_tail_calls && (ways & HIT_WAY_JUMPS))
    ways = (ways & ~HIT_WAY_JUMPS) | HIT_WAY_ESCAPES;
  if (!pass_waypoint(frame, ways, &chain->hit)) {
    const struct hit_step* first = first_step(chain->hit.stop);
    if (first) lose(first->detail, HIT_LOST_TAIL_CALLS);
  }
  if (ways & (HIT_WAY_ESCAPES | HIT_WAY_RETURNS)) chain->ending_frame = frame;
  if (work) work->hit.on.has_returned = ways & HIT_WAY_RETURNS;
}

static __always_inline long take_stop(enum work_kind kind, struct chain* chain) {
  const __u64 stop = chain->stop;
  const __u64 frame = chain->hit.stack_pointer + (stop >> STOP_FRAME_SHIFT) * 8;
  if (stop & STOP_IS_WAYPOINT) {
    const __u32 ways = is_met(chain) ? stop : stop & HIT_WAYS_OF_ENTRIES;
    if (ways & HIT_WAY_FRESH_CALL) set_mark(frame, HIT_WAY_JOINS, 0);
    if (ways & HIT_WAY_JOINS) set_mark(frame, HIT_WAY_JOINS, 1);
    if (ways & HIT_WAY_LOOPS) set_mark(chain->hit.stack_pointer, HIT_WAY_LOOPS, 1);
    if (kind == ANY_WORK && hit_uses(HIT_TAIL_CALLS)) follow_tail_calls(chain, frame, ways);
    return LOOP_DONE;
  }
  const __u32 way = stop & STOP_HEEDS_LOOPS ? HIT_WAY_LOOPS : HIT_WAY_JOINS;
  const __u64 heeds = stop & (STOP_HEEDS_LOOPS | STOP_HEEDS_JOINS);
  if (is_met(chain) && !(heeds && takes_mark(chain, frame, way))) {
    if (!awaits_return(kind, stop)) {
      fire(kind, chain->slot, stop);
    } else if (chain->hit.stop == 0) {
      chain->hit.stop = stop | STOP_IS_NARROW;  // so that it is not 0
    }
  }
  return go_to_next_stop(chain) ? LOOP_ON : LOOP_DONE;
}

static long count_stop(__u32 turn, struct chain* chain) { return take_stop(ONLY_COUNT, chain); }
static long send_stop(__u32 turn, struct chain* chain) { return take_stop(ONLY_SEND, chain); }
static long any_stop(__u32 turn, struct chain* chain) { return take_stop(ANY_WORK, chain); }

// The hit has the callee's result, but stands where the jump was, as its stack shows.
static long resumed_stop(__u32 turn, struct chain* chain) {
  if (chain->stop & STOP_IS_WAYPOINT) {
    struct workspace* work = workspace_at(chain->slot);
    if (!resume_call(chain->ending_frame, &chain->hit)) return LOOP_DONE;
    chain->stop = chain->hit.stop;
    if (work) work->hit.on.registers[HIT_SITE_ADDRESS] = chain->hit.address;
    if (work) work->hit.on.registers[HIT_STACK_POINTER] = chain->hit.stack_pointer;
  }
  if (is_met(chain) && awaits_return(ANY_WORK, chain->stop)) {
    fire(ANY_WORK, chain->slot, chain->stop);
  }
  if (!go_to_next_stop(chain)) chain->stop = STOP_IS_WAYPOINT;
  return LOOP_ON;
}

// Gives NO_SLOT if all are in use.
static __always_inline __u32 prepare_workspace(const volatile struct pt_regs* regs, __u32 pid) {
  const __u32 slot = take_slot();
  struct workspace* work = workspace_at(slot);
  if (!work) return NO_SLOT;
  host_copy_registers(work->hit.on.registers, regs);
  work->hit.on.slot = slot;
  work->hit.on.thread = (__u64)pid << 32 | current_tid();
  if (config.is_timed) work->hit.time = bpf_ktime_get_ns();
  introduce_thread(work->hit.on.thread);
  return slot;
}

// Whether the probe is of this turn.
static __always_inline int count_for_budget(__u64* stop) {
  if ((*stop & STOP_IS_OF_ODD_TURN) != (state.is_odd_turn ? STOP_IS_OF_ODD_TURN : 0)) return 0;
  *stop &= ~STOP_IS_OF_ODD_TURN;
  const __u32 index = *stop & STOP_IS_WAYPOINT ? 0 : (*stop & STOP_FIELD_MASK) + 1;
  __u64* count = bpf_map_lookup_elem(&site_traps, &index);
  if (count) __sync_fetch_and_add(count, 1);
  return 1;
}

static __always_inline int handle_hit(enum work_kind kind, void* callback, struct pt_regs* regs) {
  struct chain chain = {{0, regs->ip, regs->sp, host_flags(regs)}, bpf_get_attach_cookie(regs)};
  const __u32 pid = current_pid();
  if (!listens_to(pid, chain.stop)) return 0;
  if (config.has_budget && !count_for_budget(&chain.stop)) return 0;
  ++state.traps[bpf_get_smp_processor_id() & (TRAP_COUNTS - 1)].count;
  if (kind == ANY_WORK && hit_uses(HIT_STACKS)) introduce_mappings(pid, regs->ip);
  if (kind != ONLY_COUNT) chain.slot = prepare_workspace(regs, pid);
  // Its open starts might else meet the wrong ends.
  if (kind == ANY_WORK && chain.slot == NO_SLOT) forget_thread(current_thread());
  bpf_loop(MAX_LOOP_TURNS, callback, &chain, 0);
  if (kind == ANY_WORK && hit_uses(HIT_TAIL_CALLS) && chain.ending_frame != 0) {
    bpf_loop(MAX_LOOP_TURNS, resumed_stop, &chain, 0);
  }
  if (kind != ONLY_COUNT && chain.slot != NO_SLOT) release_slot(chain.slot);
  return 0;
}
