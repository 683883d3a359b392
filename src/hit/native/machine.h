// The part of the platform that the agent and the host have in common.
#pragma once

#include "hit/native/heap.h"

// Plain loops: the agent has no libc, and string instructions obey the program's direction flag.
HIT_INLINE void hit_copy(void* to, const void* from, uint64_t size) {
  typedef uint64_t __attribute__((aligned(1), may_alias)) word;
  uint64_t done = 0;
  for (; done + 8 <= size; done += 8) {
    *(word*)((uint8_t*)to + done) = *(const word*)((const uint8_t*)from + done);
  }
  for (; done < size; ++done) ((uint8_t*)to)[done] = ((const uint8_t*)from)[done];
}

HIT_INLINE uint32_t hit_length(uint8_t* text, uint64_t size) {
  uint32_t length = 0;
  while (length < size && text[length] != 0) ++length;
  return length;
}

HIT_INLINE int hit_uses(enum hit_feature feature) { return feature != 0; }

HIT_INLINE uint8_t* hit_area(const struct hit* hit, uint64_t offset) {
  return hit->on.native.area ? hit->on.native.area + offset : 0;
}

HIT_INLINE struct hit_question_state* hit_question_state(const struct hit* hit) {
  return &hit_store(hit)->questions[hit->question];
}

HIT_INLINE void hit_lose(const struct hit* hit, uint32_t question, enum hit_loss kind) {
  const uint32_t stripe = hit->on.native.owner % HIT_LOSS_STRIPES;
  __atomic_fetch_add(&hit_store(hit)->losses[question % HIT_MAX_QUESTIONS][stripe][kind], 1,
                     __ATOMIC_RELAXED);
}

// `to` has room for hit_record_size().
HIT_INLINE void hit_write_record(const struct hit* hit, uint32_t kind, void* to) {
  const uint32_t count = hit->value_count;
  *(struct hit_record*)to = hit_header(hit, kind);
  uint64_t* out = (uint64_t*)to + sizeof(struct hit_record) / 8;
  for (uint32_t i = 0; i < count; i += 8) *out++ = *(const uint64_t*)&hit->tags[i];
  for (uint32_t i = 0; i < count; ++i) *out++ = hit->values[i];
  if (hit->area_used > 0) hit_copy(out, hit->on.native.area, hit_whole_words(hit->area_used));
}

// ---- Starts.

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
  return thread ? &thread->nests[scope % HIT_MAX_SCOPES] : 0;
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

HIT_INLINE int hit_store_start(struct hit* hit, struct hit_place* place,
                               const struct hit_step* step) {
  (void)step;
  hit_ref ref = 0;
  struct hit_start_node* start = hit_make_start(hit, place, &ref);
  if (HIT_UNLIKELY(!start)) return 0;
  hit_ref* chain = hit_start_chain(hit, place);
  start->node.next = *chain;
  __atomic_store_n(chain, ref, __ATOMIC_RELEASE);
  return 1;
}

// For a start that nothing leads to any more. False if its record is damaged.
HIT_INLINE int hit_hold_start(struct hit* hit, hit_ref ref, struct hit_start_node* start) {
  struct hit_thread_node* thread = hit->on.native.thread;
  hit_free_start(hit, thread, thread->found);
  thread->found = ref;
  hit->on.native.found = (uint8_t*)(start + 1);
  hit->found_size = hit_low(((const volatile struct hit_record*)(start + 1))->shape) & ~7U;
  return hit->found_size >= sizeof(struct hit_record) &&
         hit_is_node(hit_store_shape(hit), ref, sizeof *start + hit->found_size);
}

HIT_INLINE int hit_unlink_start(struct hit* hit, hit_ref* link, hit_ref ref,
                                struct hit_start_node* start) {
  *link = start->node.next;
  return hit_hold_start(hit, ref, start);
}

HIT_INLINE int hit_take_start(struct hit* hit, struct hit_place* place,
                              const struct hit_step* step) {
  (void)step;
  hit_ref* link = hit_start_chain(hit, place);
  for (uint32_t turn = 0; turn < HIT_LONGEST_CHAIN; ++turn) {
    const hit_ref ref = *(volatile hit_ref*)link;
    struct hit_start_node* start = hit_node_at(hit, ref, HIT_UNIT);
    if (!start) break;
    if (start->place.position == place->position && start->place.scope == place->scope) {
      return hit_unlink_start(hit, link, ref, start);
    }
    link = &start->node.next;
  }
  return 0;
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

HIT_INLINE int hit_store_matched(struct hit* hit, struct hit_place* place,
                                 const struct hit_step* step) {
  const uint64_t hash = hit_hash_place(hit, place);
  hit_ref ref = 0;
  if (!hit_nest(hit, step->detail) || !hit_make_start(hit, place, &ref)) return 0;
  struct hit_match_node* node = 0;
  for (uint32_t depth = 0; depth < HIT_MATCH_DEPTH; ++depth) {
    hit_ref* link = hit_match_link(hit, node, hash, depth);
    if (!(node = hit_match_node_at(hit, link)) && !(node = hit_grow_matches(hit, link))) break;
    for (uint64_t* at = node->places; at < node->places + HIT_MATCH_PLACES; ++at) {
      uint64_t none = 0;
      if (__atomic_load_n(at, __ATOMIC_RELAXED) == 0 &&
          __atomic_compare_exchange_n(at, &none, hash >> 32 << 32 | ref, 0, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
        return 1;
      }
    }
  }
  hit_free_start(hit, hit->on.native.thread, ref);
  return 0;
}

HIT_INLINE int hit_take_matched(struct hit* hit, struct hit_place* place,
                                const struct hit_step* step) {
  const uint64_t hash = hit_hash_place(hit, place);
  if (!hit_nest(hit, step->detail)) return 0;
  struct hit_match_node* node = 0;
  for (uint32_t depth = 0; depth < HIT_MATCH_DEPTH; ++depth) {
    if (!(node = hit_match_node_at(hit, hit_match_link(hit, node, hash, depth)))) break;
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
  }
  return 0;
}

// ---- Cells.

HIT_INLINE uint64_t hit_cell_owner(const struct hit* hit) { return hit->on.native.owner; }

HIT_INLINE hit_ref* hit_cell_chain(const struct hit* hit, uint32_t generation, uint32_t keys) {
  const uint64_t factor = UINT64_C(0x9e3779b97f4a7c15);
  uint64_t hash = (hit->key.sites * UINT64_C(0xbf58476d1ce4e5b9) + hit->key.shape) * factor;
  for (uint32_t i = 0; i < keys; ++i)
    hash = ((hash << 23 | hash >> 41) + hit->key.values[i]) * factor;
  hit_ref* chains = hit_store_at(hit, hit_chains_at(hit->question, generation));
  return chains ? chains + (hash >> (64 - HIT_CELL_CHAIN_BITS)) : 0;
}

HIT_INLINE int hit_is_same_key(const struct hit_cell_key* a, const struct hit_cell_key* b,
                               uint32_t keys) {
  uint64_t difference = (a->sites ^ b->sites) | (a->shape ^ b->shape);
  for (uint32_t i = 0; i < keys; ++i) difference |= a->values[i] ^ b->values[i];
  return difference == 0;
}

HIT_INLINE struct hit_cell* hit_find_cell(struct hit* hit, uint32_t generation, uint32_t keys) {
  const hit_ref* link = hit_cell_chain(hit, generation, keys);
  for (uint32_t turn = 0; link && turn < HIT_LONGEST_CHAIN; ++turn) {
    struct hit_cell_node* node =
        hit_node_at(hit, __atomic_load_n(link, __ATOMIC_ACQUIRE), hit_cell_node_size(keys));
    if (!node) break;
    if (hit_is_same_key(&node->key, &hit->key, keys)) return &node->cell;
    link = &node->node.next;
  }
  return 0;
}

// Sets `ref` if any key is a text.
HIT_INLINE int hit_store_key_texts(const struct hit* hit, uint32_t keys, hit_ref* ref) {
  uint32_t size = 0;
  for (uint32_t i = 0; i < keys; ++i) {
    if (hit_has_text(hit->tags[i])) size += sizeof size + hit_text_size(hit->values[i]);
  }
  if (size == 0) return 1;
  uint8_t* out = hit_allocate(hit, sizeof(struct hit_node) + size, 0, ref);
  if (!out) return 0;
  out += sizeof(struct hit_node);
  for (uint32_t i = 0; i < keys; ++i) {
    if (!hit_has_text(hit->tags[i])) continue;
    size = hit_text_size(hit->values[i]);
    hit_copy(out, &size, sizeof size);
    hit_copy(out + sizeof size, hit_area(hit, hit_text_offset(hit->values[i])), size);
    out += sizeof size + size;
  }
  return 1;
}

// Two threads may insert one key at once. The tracer adds such cells up.
HIT_INLINE int hit_insert_cell(struct hit* hit, uint32_t generation, uint32_t keys, int is_head) {
  uint64_t* cells = &hit_question_state(hit)->tables[generation & 1].cells;
  const int is_own = hit->key.sites >> HIT_OWNER_SHIFT != 0;
  if (__atomic_load_n(cells, __ATOMIC_RELAXED) >= (is_own ? HIT_MAX_OWN_CELLS : HIT_MAX_CELLS)) {
    return 0;
  }
  hit_ref* chain = hit_cell_chain(hit, generation, keys);
  hit_ref ref = 0;
  hit_ref texts = 0;
  struct hit_cell_node* node = chain ? hit_allocate(hit, hit_cell_node_size(keys), 0, &ref) : 0;
  if (!node) return 0;
  if (is_head && !hit_store_key_texts(hit, keys, &texts)) {
    hit_free_node(hit_store(hit), &node->node, ref, hit_size_class(hit_cell_node_size(keys)));
    return 0;
  }
  node->cell.count = node->cell.sum = node->cell.sum_high = node->cell.max = 0;
  node->cell.min = UINT64_MAX;
  node->texts = texts;
  hit_copy(&node->key, &hit->key, 16 + 8 * keys);
  hit_ref first = __atomic_load_n(chain, __ATOMIC_RELAXED);
  do {
    __atomic_store_n(&node->node.next, first, __ATOMIC_RELAXED);
  } while (!__atomic_compare_exchange_n(chain, &first, ref, 1, __ATOMIC_RELEASE, __ATOMIC_RELAXED));
  __atomic_fetch_add(cells, 1, __ATOMIC_RELAXED);
  return 1;
}

HIT_INLINE void hit_run(struct hit* hit, const struct hit_step* step) {
  for (int distance = 1; distance != 0; distance = hit_perform(hit, step, HIT_EVERYTHING)) {
    step += distance;
  }
  hit_finish(hit);
}
