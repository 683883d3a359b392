// The part of the platform that keeps open starts.
#pragma once

#include "tasks.h"
#include "workspace.h"

// An entry this shallow stays, emptied, after its end: the next start there allocates nothing.
enum { KEPT_PLACES = 32 };

static struct thread no_thread;

// A process has an entry of its own, for its matched starts.
static __always_inline struct thread* find_thread(__u32 key) {
  return bpf_map_lookup_elem(&threads, &key);
}

__noinline int add_thread(__u32 key, __u64 id) {
  bpf_map_update_elem(&threads, &key, &no_thread, BPF_NOEXIST);
  struct thread* thread = find_thread(key);
  if (thread) thread->id = id;
  return 0;
}

static __always_inline struct hit_nest* nest_in(struct thread* thread, __u32 scope) {
  return &thread->nests[hit_at_most(scope, config.scope_limit - 1)];
}

static __always_inline struct hit_nest* nest_of(struct hit* hit, __u32 key, __u32 scope) {
  struct thread* thread = find_thread(key);
  if (!thread) {
    add_thread(key, hit->on.thread);
    thread = find_thread(key);
  }
  return thread ? nest_in(thread, scope) : NULL;
}

HIT_INLINE struct hit_nest* hit_nest(struct hit* hit, uint32_t scope) {
  return nest_of(hit, current_thread(), scope);
}

static __always_inline void count_open_starts(__u32 question, __u32 flags, __s64 change) {
  if (!(flags & HIT_COUNTS_LOOSE_ENDS)) return;
  __sync_fetch_and_add(&state.open_starts[hit_at_most(question, HIT_MAX_QUESTIONS - 1)], change);
}

static __always_inline int store_start(struct hit* hit, const struct hit_place* place,
                                       const struct hit_step* step) {
  struct workspace* work = workspace_at(hit->on.slot);
  if (!work) return 0;
  const struct hit_record* record = write_head(work, HIT_RECORD_HIT);
  struct hit_record* entry =
      step->left == HIT_NO_VALUE ? bpf_map_lookup_elem(&starts, place) : NULL;
  if (entry) {
    hit_copy(entry, record, hit_at_most(hit_record_size(hit), config.limits.start_size));
  } else if (bpf_map_update_elem(&starts, place, record, BPF_NOEXIST) != 0) {
    return 0;
  }
  count_open_starts(hit->question, step->flags, 1);
  return 1;
}

static __always_inline int take_start(struct hit* hit, const struct hit_place* place,
                                      const struct hit_step* step) {
  struct hit_record* entry = bpf_map_lookup_elem(&starts, place);
  __u8* to = hit_found(hit, 0);
  if (!entry || !to || entry->shape == 0) return 0;
  const __u64 size = hit_at_most(hit_low(entry->shape), config.limits.start_size);
  hit_copy(to, entry, size);
  hit->found_size = size;
  if (step->left == HIT_NO_VALUE && place->position < KEPT_PLACES) {
    entry->shape = 0;
  } else if (bpf_map_delete_elem(&starts, place) != 0) {
    return 0;  // another thread was quicker
  }
  count_open_starts(hit->question, step->flags, -1);
  return 1;
}

HIT_INLINE int hit_store_start(struct hit* hit, struct hit_place* place,
                               const struct hit_step* step) {
  place->owner = current_thread();
  return store_start(hit, place, step);
}

HIT_INLINE int hit_take_start(struct hit* hit, struct hit_place* place,
                              const struct hit_step* step) {
  place->owner = current_thread();
  return take_start(hit, place, step);
}

HIT_INLINE int hit_store_matched(struct hit* hit, struct hit_place* place,
                                 const struct hit_step* step) {
  place->owner = current_process();
  struct hit_nest* nest = nest_of(hit, place->owner, step->detail);
  if (!nest) return 0;
  // It only says that there may be some to drop when the process ends.
  if (nest->depth == 0)
    *nest = (struct hit_nest){.depth = 1, .question = hit->question, .flags = step->flags};
  return store_start(hit, place, step);
}

HIT_INLINE int hit_take_matched(struct hit* hit, struct hit_place* place,
                                const struct hit_step* step) {
  place->owner = current_process();
  return take_start(hit, place, step);
}

static __always_inline int send_unended(struct hit_record* start) {
  start->tag = hit_pack(HIT_RECORD_UNENDED, hit_low(start->tag));
  return send(&events, start, hit_at_most(hit_low(start->shape), config.limits.start_size));
}

HIT_INLINE int hit_send_found(struct hit* hit) {
  struct hit_record* start = (struct hit_record*)hit_found(hit, 0);
  return start && send_unended(start);
}

struct ending {
  struct thread* thread;
  __u32 key;
  __u32 scope;
};

static long drop_start(void* table, const struct hit_place* place, struct hit_record* start,
                       const struct ending* ending) {
  if (place->owner != ending->key) return LOOP_ON;
  const struct hit_nest* nest = nest_in(ending->thread, place->scope & 0xff);
  if (start->shape != 0) {
    count_open_starts(nest->question, nest->flags, -1);
    if (nest->flags & HIT_COUNTS_LOOSE_ENDS) lose(nest->question, HIT_LOST_UNENDED);
    if ((nest->flags & HIT_REPORTS_UNENDED) && !send_unended(start)) {
      lose(nest->question, HIT_LOST_EVENTS);
    }
  }
  bpf_map_delete_elem(&starts, place);
  return LOOP_ON;
}

static long drop_nested_start(__u32 position, const struct ending* ending) {
  const struct hit_place place = {ending->key, ending->scope, position};
  struct hit_record* start = bpf_map_lookup_elem(&starts, &place);
  return start ? drop_start(NULL, &place, start, ending) : LOOP_ON;
}

__noinline int drop_scope(__u32 key, __u32 scope) {
  struct ending ending = {bpf_map_lookup_elem(&threads, &key), key, scope};
  if (!hit_uses(HIT_SCOPES) || !ending.thread) return 0;
  const struct hit_nest* nest = nest_in(ending.thread, scope);
  if (nest->reach > 0) {
    bpf_loop(nest->reach, drop_nested_start, &ending, 0);
  } else if (nest->depth > 0) {
    bpf_for_each_map_elem(&starts, drop_start, &ending, 0);
  }
  return 0;
}

static long drop_each_scope(__u32 scope, const __u32* key) {
  drop_scope(*key, scope);
  return LOOP_ON;
}

// The thread's open starts will never end.
__noinline int forget_thread(__u32 key) {
  if (!hit_uses(HIT_SCOPES) && !config.tells_of_threads) return 0;
  const struct thread* thread = bpf_map_lookup_elem(&threads, &key);
  if (!thread) return 0;
  const struct hit_record end = {hit_pack(HIT_RECORD_THREAD_END, 0), sizeof end, thread->id};
  if (hit_uses(HIT_SCOPES)) bpf_loop(config.scope_limit, drop_each_scope, &key, 0);
  if (config.tells_of_threads && !send(&events, &end, sizeof end)) COUNT_TROUBLE(gaps);
  bpf_map_delete_elem(&threads, &key);
  return 0;
}
