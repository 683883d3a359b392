// Open starts in the store: a thread's own in its chains, and matched ones in trees for all.
#pragma once

#include "hit/native/heap.h"

// `to` has room for hit_record_size().
HIT_INLINE void hit_write_record(const struct hit* hit, uint32_t kind, void* to) {
  const uint32_t count = hit->value_count;
  *(struct hit_record*)to = hit_header(hit, kind);
  uint64_t* out = (uint64_t*)to + sizeof(struct hit_record) / 8;
  for (uint32_t i = 0; i < count; i += 8) *out++ = *(const uint64_t*)&hit->tags[i];
  for (uint32_t i = 0; i < count; ++i) *out++ = hit->values[i];
  if (hit->area_used > 0) hit_copy(out, hit->on.native.area, hit_whole_words(hit->area_used));
}

HIT_RARE struct hit_thread_node* hit_meet_thread(struct hit* hit) {
  struct hit_native* native = &hit->on.native;
  native->thread = hit_node_at(hit, *native->thread_ref, sizeof *native->thread);
  if (native->thread) return native->thread;
  hit_ref ref = 0;
  native->thread = hit_allocate(hit, sizeof *native->thread, 0, &ref);
  if (!native->thread) return 0;
  hit_clear_node(native->thread, sizeof *native->thread);
  __atomic_store_n(native->thread_ref, ref, __ATOMIC_RELEASE);
  return native->thread;
}

HIT_INLINE struct hit_nest* hit_nest(struct hit* hit, uint32_t scope) {
  struct hit_thread_node* thread = hit->on.native.thread;
  if (HIT_UNLIKELY(!thread)) thread = hit_meet_thread(hit);
  return thread ? &thread->nests[hit_at_most(scope, HIT_MAX_SCOPES - 1)] : 0;
}

HIT_INLINE hit_ref* hit_start_chain(const struct hit* hit, const struct hit_place* place) {
  const uint64_t hash = (place->position + place->scope * 67) * UINT64_C(0x9e3779b97f4a7c15);
  return &hit->on.native.thread->starts[hash >> (64 - HIT_START_CHAIN_BITS)];
}

HIT_INLINE struct hit_start_node* hit_make_start(struct hit* hit, const struct hit_place* place,
                                                 hit_ref* ref) {
  struct hit_start_node* start =
      hit_allocate_start(hit, hit->on.native.thread, sizeof *start + hit_record_size(hit), ref);
  if (HIT_UNLIKELY(!start)) return 0;
  start->place = *place;
  hit_write_record(hit, HIT_RECORD_HIT, start + 1);
  return start;
}

HIT_INLINE int hit_store_start(struct hit* hit, struct hit_place* place) {
  hit_ref ref = 0;
  struct hit_start_node* start = hit_make_start(hit, place, &ref);
  if (HIT_UNLIKELY(!start)) return 0;
  hit_ref* chain = hit_start_chain(hit, place);
  start->node.next = *chain;
  __atomic_store_n(chain, ref, __ATOMIC_RELEASE);
  return 1;
}

// False if its record is damaged.
HIT_INLINE int hit_show_start(struct hit* hit, hit_ref ref, struct hit_start_node* start) {
  hit->on.native.found = (uint8_t*)(start + 1);
  hit->found_size = hit_low(((const volatile struct hit_record*)(start + 1))->shape) & ~7U;
  return hit->found_size >= sizeof(struct hit_record) &&
         hit_is_node(hit_store_shape(hit), ref, sizeof *start + hit->found_size);
}

// The same for a start that nothing leads to any more.
HIT_INLINE int hit_hold_start(struct hit* hit, hit_ref ref, struct hit_start_node* start) {
  struct hit_thread_node* thread = hit->on.native.thread;
  hit_free_start(hit, thread, thread->found);
  thread->found = ref;
  return hit_show_start(hit, ref, start);
}

// The tracer may be reading the chain.
HIT_INLINE int hit_unlink_start(struct hit* hit, hit_ref* link, hit_ref ref,
                                struct hit_start_node* start) {
  *link = start->node.next;
  __atomic_store_n(&start->place.owner, 1, __ATOMIC_RELAXED);
  return hit_hold_start(hit, ref, start);
}

HIT_INLINE int hit_find_start(struct hit* hit, const struct hit_place* place, int takes) {
  hit_ref* link = hit_start_chain(hit, place);
  for (uint32_t turn = 0; turn < HIT_LONGEST_CHAIN; ++turn) {
    const hit_ref ref = *(volatile hit_ref*)link;
    struct hit_start_node* start = hit_node_at(hit, ref, HIT_UNIT);
    if (!start) break;
    if (start->place.position == place->position && start->place.scope == place->scope) {
      return takes ? hit_unlink_start(hit, link, ref, start) : hit_show_start(hit, ref, start);
    }
    link = &start->node.next;
  }
  return 0;
}

HIT_INLINE int hit_take_start(struct hit* hit, struct hit_place* place) {
  return hit_find_start(hit, place, 1);
}

HIT_INLINE int hit_look_at_start(struct hit* hit, struct hit_place* place) {
  return hit_find_start(hit, place, 0);
}

HIT_INLINE uint8_t* hit_found(const struct hit* hit, uint64_t offset) {
  return hit->on.native.found + offset;
}

// The thread has ended or called exec, or some of its hits are missing.
HIT_RARE void hit_forget_starts(struct hit* hit) {
  if (*hit->on.native.thread_ref == 0 || !hit_meet_thread(hit)) return;
  struct hit_thread_node* thread = hit->on.native.thread;
  for (hit_ref* chain = thread->starts; chain < thread->starts + (1 << HIT_START_CHAIN_BITS);
       ++chain) {
    for (uint32_t turn = 0; turn < HIT_LONGEST_CHAIN; ++turn) {
      const hit_ref ref = *(volatile hit_ref*)chain;
      struct hit_start_node* start = hit_node_at(hit, ref, HIT_UNIT);
      if (!start) break;
      if (hit_unlink_start(hit, chain, ref, start)) {
        hit_abandon_found(hit, &thread->nests[(uint8_t)start->place.scope % HIT_MAX_SCOPES]);
      }
    }
    *chain = 0;
  }
  for (uint32_t i = 0; i < HIT_MAX_SCOPES; ++i) thread->nests[i].depth = thread->nests[i].top = 0;
}

// ---- Matched starts.

HIT_INLINE uint64_t hit_hash_place(const struct hit* hit, struct hit_place* place) {
  place->owner = hit_process(hit);
  return hit_mix(place->position ^
                 (hit_hash_seed(hit) +
                  ((uint64_t)place->owner << 32 | place->scope) * UINT64_C(0x9e3779b97f4a7c15)));
}

HIT_INLINE hit_ref* hit_match_link(const struct hit* hit, struct hit_match_node* parent,
                                   uint64_t hash, uint32_t depth) {
  if (!parent) return &hit_store(hit)->matched[hash % (1 << HIT_MATCH_ROOT_BITS)];
  const uint32_t used = HIT_MATCH_ROOT_BITS + HIT_MATCH_BRANCH_BITS * (depth - 1);
  return &parent->branches[(hash >> used) % (1 << HIT_MATCH_BRANCH_BITS)];
}

HIT_INLINE struct hit_match_node* hit_match_node_at(const struct hit* hit, const hit_ref* link) {
  return hit_node_at(hit, __atomic_load_n(link, __ATOMIC_ACQUIRE), sizeof(struct hit_match_node));
}

HIT_RARE struct hit_match_node* hit_grow_matches(const struct hit* hit, hit_ref* link) {
  hit_ref ref = 0;
  hit_ref none = 0;
  struct hit_match_node* node = hit_allocate(hit, sizeof *node, 1, &ref);
  if (!node) return 0;
  hit_clear_node(node, sizeof *node);
  if (!__atomic_compare_exchange_n(link, &none, ref, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    hit_free_node(hit_store(hit), &node->node, ref, hit_size_class(sizeof *node));
  }
  return hit_match_node_at(hit, link);
}

// Takes the start of that place out of `node`, if it is there.
HIT_INLINE int hit_take_from_node(struct hit* hit, struct hit_match_node* node, uint64_t hash,
                                  const struct hit_place* place) {
  for (uint64_t* at = node->places; at < node->places + HIT_MATCH_PLACES; ++at) {
    uint64_t word = __atomic_load_n(at, __ATOMIC_ACQUIRE);
    if ((word ^ hash) >> 32 != 0) continue;
    const hit_ref ref = (hit_ref)word;
    struct hit_start_node* start = hit_node_at(hit, ref, HIT_UNIT);
    if (start && start->place.position == place->position && start->place.owner == place->owner &&
        start->place.scope == place->scope &&
        __atomic_compare_exchange_n(at, &word, 0, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
      return hit_hold_start(hit, ref, start);
    }
  }
  return 0;
}

HIT_INLINE int hit_take_by_hash(struct hit* hit, const struct hit_place* place, uint64_t hash) {
  struct hit_match_node* node = 0;
  for (uint32_t depth = 0; depth < HIT_MATCH_DEPTH; ++depth) {
    if (!(node = hit_match_node_at(hit, hit_match_link(hit, node, hash, depth)))) break;
    if (hit_take_from_node(hit, node, hash, place)) return 1;
  }
  return 0;
}

HIT_INLINE int hit_take_matched(struct hit* hit, struct hit_place* place) {
  return hit_nest(hit, 0) && hit_take_by_hash(hit, place, hit_hash_place(hit, place));
}

HIT_INLINE int hit_store_matched(struct hit* hit, struct hit_place* place) {
  const uint64_t hash = hit_hash_place(hit, place);
  if (!hit_nest(hit, 0)) return 0;
  const int outcome = 1 + hit_take_by_hash(hit, place, hash);
  hit_ref ref = 0;
  if (!hit_make_start(hit, place, &ref)) return 0;
  struct hit_match_node* node = 0;
  for (uint32_t depth = 0; depth < HIT_MATCH_DEPTH; ++depth) {
    hit_ref* link = hit_match_link(hit, node, hash, depth);
    if (!(node = hit_match_node_at(hit, link)) && !(node = hit_grow_matches(hit, link))) break;
    for (uint64_t* at = node->places; at < node->places + HIT_MATCH_PLACES; ++at) {
      uint64_t none = 0;
      if (__atomic_load_n(at, __ATOMIC_RELAXED) == 0 &&
          __atomic_compare_exchange_n(at, &none, hash >> 32 << 32 | ref, 0, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
        return outcome;
      }
    }
  }
  hit_free_start(hit, hit->on.native.thread, ref);
  return 0;
}
