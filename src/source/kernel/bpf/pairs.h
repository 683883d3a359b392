// Starts that wait for their end, on the same thread.
#pragma once

#include "workspace.h"

// An entry this shallow stays, emptied, after its end: the next start there allocates nothing.
enum { KEPT_PLACES = 32 };

static __always_inline __u32 current_thread(void) { return bpf_get_current_pid_tgid(); }

static __always_inline struct place place_of(struct workspace* work, const struct spec* spec,
                                             const struct open_starts* open) {
  struct place place = {.thread = current_thread(), .position = open->top};
  if (spec->pairs_by_frame) {
    place.group = spec->pair_group;
    place.position = hit_record(work)->frame;
  }
  return place;
}

static __always_inline struct open_starts* find_or_add_thread(void) {
  const __u32 thread = current_thread();
  struct open_starts* open = bpf_map_lookup_elem(&threads, &thread);
  if (open) return open;
  const struct open_starts none = {};
  bpf_map_update_elem(&threads, &thread, &none, BPF_NOEXIST);
  return bpf_map_lookup_elem(&threads, &thread);
}

// A start that finds no room still counts in the depth, so that its end meets no other start.
__noinline int open_start(__u32 slot, __u32 spec_index) {
  struct workspace* work = workspace_at(slot);
  const struct spec* spec = spec_at(spec_index);
  if (!config.pairs || !work || !spec) return 0;
  struct open_starts* open = find_or_add_thread();
  if (!open) {
    COUNT_LOSS(starts_full);
    return 0;
  }
  const struct place place = place_of(work, spec, open);
  if (!spec->pairs_by_frame) {
    if (open->top >= open->reach) open->reach = open->top + 1;
    if (open->depth < MAX_NESTING) ++open->depth;
    open->top = (open->top + 1) % MAX_NESTING;
  }
  struct record* entry = bpf_map_lookup_elem(&starts, &place);
  if (entry) {
    if (entry->size != 0) {
      // An exception has left this frame, or the nesting is so deep that the oldest makes way.
      __sync_fetch_and_add(spec->pairs_by_frame ? &state.losses.unended : &state.losses.starts_full,
                           1);
      --open->stored;
    }
    bpf_probe_read_kernel(entry, at_most(work->size, config.record_capacity), hit_record(work));
  } else if (bpf_map_update_elem(&starts, &place, hit_record(work), BPF_NOEXIST) != 0) {
    COUNT_LOSS(starts_full);
    return 0;
  }
  ++open->stored;
  return 0;
}

// Whether the hit has a start, which then follows it in the workspace.
__noinline int close_start(__u32 slot, __u32 spec_index) {
  struct workspace* work = workspace_at(slot);
  const struct spec* spec = spec_at(spec_index);
  if (!config.pairs || !work || !spec) return 0;
  const __u32 thread = current_thread();
  struct open_starts* open = bpf_map_lookup_elem(&threads, &thread);
  struct record* entry = NULL;
  struct place place = {};
  if (open && (spec->pairs_by_frame || open->depth > 0)) {
    if (!spec->pairs_by_frame) open->top = (open->top - 1) % MAX_NESTING;
    place = place_of(work, spec, open);
    if (!spec->pairs_by_frame && --open->depth == 0) open->top = 0;
    entry = bpf_map_lookup_elem(&starts, &place);
  }
  if (!open || !entry || entry->size == 0) {
    COUNT_LOSS(unstarted);
    return 0;
  }
  void* copy = (char*)hit_record(work) + at_most(work->size, config.record_capacity);
  bpf_probe_read_kernel(copy, at_most(entry->size, config.record_capacity), entry);
  entry->size = 0;
  if (place.position >= KEPT_PLACES) bpf_map_delete_elem(&starts, &place);
  --open->stored;
  return 1;
}

static long drop_nested_start(__u32 position, const __u32* thread) {
  const struct place place = {.thread = *thread, .position = position};
  bpf_map_delete_elem(&starts, &place);
  return LOOP_ON;
}

static long drop_if_of_thread(void* table, const struct place* place, void* record,
                              const __u32* thread) {
  if (place->thread == *thread) bpf_map_delete_elem(table, place);
  return LOOP_ON;
}

// The thread's open starts will never end.
__noinline int forget_starts(__u32 thread) {
  if (!config.pairs) return 0;
  const struct open_starts* open = bpf_map_lookup_elem(&threads, &thread);
  if (!open) return 0;
  __sync_fetch_and_add(&state.losses.unended, open->stored);
  if (open->reach > 0) {
    bpf_loop(open->reach, drop_nested_start, &thread, 0);
  } else if (open->stored > 0) {
    bpf_for_each_map_elem(&starts, drop_if_of_thread, &thread, 0);
  }
  bpf_map_delete_elem(&threads, &thread);
  return 0;
}
