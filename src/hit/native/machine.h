// The part of the platform that the agent and the host have in common.
#pragma once

#include "hit/native/heap.h"
#include "hit/native/starts.h"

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

// Two threads may keep one stack at once, which then has two numbers.
HIT_INLINE uint64_t hit_keep_stack(struct hit* hit, uint32_t size) {
  struct hit_store* store = hit_store(hit);
  hit_ref* chain = &store->stacks[hit->hash >> (64 - HIT_STACK_CHAIN_BITS)];
  const hit_ref* link = chain;
  for (uint32_t turn = 0; turn < HIT_LONGEST_CHAIN; ++turn) {
    const hit_ref ref = __atomic_load_n(link, __ATOMIC_ACQUIRE);
    const struct hit_stack_node* node = hit_node_at(hit, ref, sizeof *node);
    if (!node) break;
    if (node->hash == hit->hash) return ref;
    link = &node->node.next;
  }
  if (__atomic_load_n(&store->stack_count, __ATOMIC_RELAXED) >= HIT_MAX_STACKS) return 0;
  hit_ref ref = 0;
  struct hit_stack_node* node = hit_allocate(hit, sizeof *node + size, 1, &ref);
  if (!node) return 0;
  node->hash = hit->hash;
  node->size = size;
  hit_copy(node + 1, hit_stack_word(hit, 0), size);
  hit_link_node(chain, &node->node, ref);
  __atomic_fetch_add(&store->stack_count, 1, __ATOMIC_RELAXED);
  return ref;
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
  hit_link_node(chain, &node->node, ref);
  __atomic_fetch_add(cells, 1, __ATOMIC_RELAXED);
  return 1;
}

HIT_INLINE void hit_run(struct hit* hit, const struct hit_step* step) {
  for (int distance = 1; distance != 0; distance = hit_perform(hit, step, HIT_EVERYTHING)) {
    step += distance;
  }
  hit_finish(hit);
}
