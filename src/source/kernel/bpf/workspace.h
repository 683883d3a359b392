// Taking a workspace, and reaching into it in ways that the verifier can follow.
//
// The larger steps are global functions, which the verifier checks once each however they are
// reached. They take only numbers, so each finds the workspace again by its slot.
#pragma once

#include "maps.h"

enum { NO_SLOT = MAX_SLOTS };

static __always_inline struct workspace* workspace_at(__u32 slot) {
  return bpf_map_lookup_elem(&workspaces, &slot);
}

static __always_inline const struct spec* spec_at(__u32 index) {
  return bpf_map_lookup_elem(&specs, &index);
}

// `value`, or `limit` if that is less, in a register that the compiler will not work out anew.
static __always_inline __u64 at_most(__u64 value, __u64 limit) {
  barrier_var(value);
  if (value > limit) value = limit;
  barrier_var(value);
  return value;
}

// The area goes on past area_limit by a string or a page, whichever is longer.
static __always_inline void* area_at(struct workspace* work, __u64 offset) {
  return (char*)work->area_start + at_most(offset, config.area_limit);
}

static __always_inline struct record* hit_record(struct workspace* work) {
  return (struct record*)work->area_start;
}

static __always_inline struct record* start_record(struct workspace* work) {
  return area_at(work, work->size);
}

static __always_inline struct value* value_at(struct workspace* work, __u64 record_at,
                                              __u64 operand) {
  return area_at(work, record_at + sizeof(struct record) + operand * sizeof(struct value));
}

static long try_slot(__u32 turn, __u32* taken) {
  const __u32 first = bpf_get_smp_processor_id() * config.slots_per_cpu;
  const __u64 slot = at_most((first + turn) % config.slot_count, MAX_SLOTS - 1);
  __u64* lock = &state.locks[slot].turn;
  const __u64 seen = *(volatile __u64*)lock;
  if ((seen & 1) || __sync_val_compare_and_swap(lock, seen, seen + 1) != seen) return LOOP_ON;
  *taken = slot;
  return LOOP_DONE;
}

__noinline int take_slot(void) {
  __u32 slot = NO_SLOT;
  bpf_loop(config.slot_count, try_slot, &slot, 0);
  return slot;
}

static __always_inline void release_slot(__u32 slot) {
  barrier();
  *(volatile __u64*)&state.locks[at_most(slot, MAX_SLOTS - 1)].turn += 1;
}

// Waking the tracer costs the target more than the rest of a hit, so only the message that crosses
// wake_level does. The tracer looks by itself many times a second.
static __always_inline long send(void* message, __u64 size) {
  const __u64 waiting = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
  const int crosses = waiting < config.wake_level && waiting + size + 16 >= config.wake_level;
  return bpf_ringbuf_output(&events, message, size,
                            crosses ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}
