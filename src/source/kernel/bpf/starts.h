// The part of the platform that keeps open starts.
#pragma once

#include "threads.h"

// A nested entry this shallow stays, emptied, after its end: the next start there allocates
// nothing.
enum { KEPT_PLACES = 32 };

static __always_inline int is_long(const struct hit_record* start) {
  return hit_low(start->shape) > config.short_start_size;
}

static __always_inline int store_start(void* table, const struct hit* hit,
                                       const struct start_key* key, int may_be_kept) {
  struct workspace* work = workspace_at(hit->on.slot);
  if (!work) return 0;
  const struct hit_record* record = write_head(work, HIT_RECORD_HIT);
  if (is_long(record) && bpf_map_update_elem(&long_starts, key, record, BPF_ANY) != 0) return 0;
  struct hit_record* entry = may_be_kept ? bpf_map_lookup_elem(table, key) : NULL;
  if (entry) {
    hit_copy(entry, record, hit_at_most(hit_record_size(hit), config.short_start_size));
  } else if (bpf_map_update_elem(table, key, record, BPF_NOEXIST) != 0) {
    if (is_long(record)) bpf_map_delete_elem(&long_starts, key);
    return 0;
  }
  return 1;
}

// To where hit_found() has it.
static __always_inline int copy_start(struct hit* hit, const struct start_key* key,
                                      const struct hit_record* entry) {
  __u8* to = hit_found(hit, 0);
  if (!entry || !to || entry->shape == 0) return 0;
  const __u64 size = hit->found_size = hit_at_most(hit_low(entry->shape), config.limits.start_size);
  const void* whole = is_long(entry) ? bpf_map_lookup_elem(&long_starts, key) : entry;
  if (whole) hit_copy(to, whole, size);
  return whole != NULL;
}

static __always_inline int take_start(void* table, struct hit* hit, const struct start_key* key,
                                      int may_be_kept) {
  struct hit_record* entry = bpf_map_lookup_elem(table, key);
  if (!entry || !copy_start(hit, key, entry)) return 0;
  if (may_be_kept) {
    entry->shape = 0;
  } else if (bpf_map_delete_elem(table, key) != 0) {
    return 0;  // another thread was quicker
  }
  if (hit->found_size > config.short_start_size) bpf_map_delete_elem(&long_starts, key);
  return 1;
}

static __always_inline struct start_key own_key(const struct hit* hit,
                                                const struct hit_place* place) {
  return (struct start_key){{owner_of(hit), place->scope, place->position}, hit->on.goroutine};
}

__noinline int store_own_start(struct hit* hit, const struct hit_place* place) {
  if (!hit_uses(HIT_SCOPES) || !hit || !place) return 0;
  const struct start_key key = own_key(hit, place);
  return store_start(&starts, hit, &key, place->position < KEPT_PLACES);
}

__noinline int find_own_start(struct hit* hit, const struct hit_place* place, int takes) {
  if (!hit_uses(HIT_SCOPES) || !hit || !place) return 0;
  const struct start_key key = own_key(hit, place);
  return takes ? take_start(&starts, hit, &key, place->position < KEPT_PLACES)
               : copy_start(hit, &key, bpf_map_lookup_elem(&starts, &key));
}

HIT_INLINE int hit_store_start(struct hit* hit, struct hit_place* place) {
  return store_own_start(hit, place);
}

HIT_INLINE int hit_take_start(struct hit* hit, struct hit_place* place) {
  return find_own_start(hit, place, 1);
}

HIT_INLINE int hit_look_at_start(struct hit* hit, struct hit_place* place) {
  return find_own_start(hit, place, 0);
}

// Those of a process that has ended stay until the tracer sweeps them: there may be millions.
__noinline int swap_matched(struct hit* hit, const struct hit_place* place, int stores) {
  if (!hit_uses(HIT_MATCHING) || !hit || !place) return 0;
  const struct start_key key = {{current_process(), place->scope, place->position},
                                current_incarnation()};
  if (key.strand == 0) return 0;
  const int has_taken = take_start(&matches, hit, &key, 0);
  if (!stores) return has_taken;
  return store_start(&matches, hit, &key, 0) ? 1 + has_taken : 0;
}

HIT_INLINE int hit_store_matched(struct hit* hit, struct hit_place* place) {
  return swap_matched(hit, place, 1);
}

HIT_INLINE int hit_take_matched(struct hit* hit, struct hit_place* place) {
  return swap_matched(hit, place, 0);
}

static __always_inline int send_unended(struct hit_record* start, __u32 longest) {
  start->tag = hit_pack(HIT_RECORD_UNENDED, hit_low(start->tag));
  return send(&events, start, hit_at_most(hit_low(start->shape), longest));
}

HIT_INLINE int hit_send_found(struct hit* hit) {
  struct hit_record* start = (struct hit_record*)hit_found(hit, 0);
  return start && send_unended(start, config.limits.start_size);
}

static long drop_start(void* table, const struct start_key* key, struct hit_record* start,
                       const __u32* owner) {
  struct thread* thread = key->place.owner == *owner ? find_thread(*owner, key->strand) : NULL;
  if (!thread) return LOOP_ON;
  const struct hit_nest* nest = nest_in(thread, key->place.scope & 0xff);
  struct hit_record* whole = is_long(start) ? bpf_map_lookup_elem(&long_starts, key) : NULL;
  if (start->shape != 0 && (nest->flags & HIT_COUNTS_LOOSE_ENDS)) {
    lose(nest->question, HIT_LOST_UNENDED);
  }
  if (start->shape != 0 && (nest->flags & HIT_REPORTS_UNENDED) &&
      !(whole ? send_unended(whole, config.limits.start_size)
              : send_unended(start, config.short_start_size))) {
    lose(nest->question, HIT_LOST_EVENTS);
  }
  if (whole) bpf_map_delete_elem(&long_starts, key);
  bpf_map_delete_elem(&starts, key);
  return LOOP_ON;
}

static long drop_nested_start(__u32 position, const struct hit_place* nest) {
  const struct start_key key = {{nest->owner, nest->scope, position}};
  struct hit_record* start = bpf_map_lookup_elem(&starts, &key);
  return start ? drop_start(NULL, &key, start, &nest->owner) : LOOP_ON;
}

__noinline int drop_all_starts(__u32 owner) {
  if (hit_uses(HIT_SCOPES)) bpf_for_each_map_elem(&starts, drop_start, &owner, 0);
  return 0;
}

__noinline int drop_scope(__u32 owner, __u32 scope) {
  struct thread* thread = find_thread(owner, 0);
  if (!hit_uses(HIT_SCOPES) || !thread) return 0;
  const struct hit_nest* nest = nest_in(thread, scope);
  struct hit_place place = {owner, scope};
  if (nest->reach > 0) {
    bpf_loop(nest->reach, drop_nested_start, &place, 0);
  } else if (nest->depth > 0) {
    drop_all_starts(owner);
  }
  return 0;
}

static long drop_each_scope(__u32 scope, const __u32* owner) {
  drop_scope(*owner, scope);
  return LOOP_ON;
}

// The thread's open starts will never end.
__noinline int forget_thread(__u32 owner) {
  if (!hit_uses(HIT_SCOPES) && !config.tells_of_threads && !config.tells_of_names) return 0;
  const struct strand key = {owner};
  const struct thread* thread = bpf_map_lookup_elem(&threads, &key);
  if (!thread) return 0;
  const struct hit_record end = {hit_pack(HIT_RECORD_THREAD_END, 0), sizeof end, thread->id};
  if (hit_uses(HIT_SCOPES)) bpf_loop(config.scope_limit, drop_each_scope, &owner, 0);
  if (config.tells_of_threads && !send(&events, &end, sizeof end)) COUNT_TROUBLE(gaps);
  bpf_map_delete_elem(&threads, &key);
  return 0;
}

static long drop_goroutine(void* table, const struct strand* key, void* thread,
                           const struct strand* process) {
  if (key->owner == process->owner) bpf_map_delete_elem(&threads, key);
  return LOOP_ON;
}

// It has ended, or called exec.
__noinline int forget_process(__u32 pid) {
  if (hit_uses(HIT_STACKS)) bpf_map_delete_elem(&images, &pid);
  if (!hit_uses(HIT_MATCHING) && !hit_uses(HIT_GOROUTINES)) return 0;
  struct strand process = {current_process()};
  if (bpf_map_delete_elem(&threads, &process) != 0) return 0;
  __sync_fetch_and_add(&state.retired, 1);
  if (!hit_uses(HIT_GOROUTINES)) return 0;
  drop_all_starts(process.owner);
  bpf_for_each_map_elem(&threads, drop_goroutine, &process, 0);
  return 0;
}
