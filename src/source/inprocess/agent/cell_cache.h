// A short way from a hit to its cell, for totals of registers and durations. A thread remembers
// where the general machine has lately added its hits up.
#pragma once

#include "platform.h"

enum { CELL_CACHE_BITS = 8 };

struct cached_cell {
  uint64_t key;
  uint64_t name;  // of its site and bucket; 0 for none
  uint64_t generation;
  struct hit_cell* cell;
};

// They hold pointers, and so must not be in the shared memory. In thread-local storage they would
// take from small stacks.
static struct cached_cell cell_caches[CELL_CACHES][1 << CELL_CACHE_BITS];

// A cache stays with the first slot that takes it. Null for the others.
static inline struct cached_cell* claim_cell_cache(uint32_t owner) {
  uint32_t* claim = &session.process->cell_cache_owners[owner % CELL_CACHES];
  uint32_t former = 0;
  if (!__atomic_compare_exchange_n(claim, &former, owner, false, __ATOMIC_RELAXED,
                                   __ATOMIC_RELAXED)) {
    return former == owner ? cell_caches[owner % CELL_CACHES] : NULL;
  }
  // A child of fork has its parent's.
  struct cached_cell* cache = cell_caches[owner % CELL_CACHES];
  for (uint32_t i = 0; i < 1 << CELL_CACHE_BITS; ++i) {
    if (cache[i].name != 0) cache[i].name = 0;
  }
  return cache;
}

struct cell_search {
  struct cached_cell* entry;
  uint64_t key, name;
};

HIT_INLINE struct cell_search search_for(const struct writer* writer, const struct sdt_site* site,
                                         uint64_t key, uint64_t bucket) {
  const uint64_t hash = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CELL_CACHE_BITS);
  return (struct cell_search){
      &writer->cell_cache[(hash + bucket + 67 * site->id) % (1 << CELL_CACHE_BITS)], key,
      (site->id + UINT64_C(1)) << 16 | bucket};
}

// False if the cell is not in the cache.
HIT_INLINE bool add_to_cached_cell(struct writer* writer, const struct cell_search* search,
                                   uint32_t question, bool has_measure, uint64_t bits) {
  const struct cached_cell* entry = search->entry;
  const uint32_t generation = enter_table(writer->slot, question);
  const bool is_known =
      entry->name == search->name && entry->key == search->key && entry->generation == generation;
  if (is_known) hit_add_to_cell(entry->cell, true, has_measure, bits);
  leave_table(writer->slot);
  return is_known;
}

// A signal handler may leave by longjmp at any point.
HIT_INLINE void remember_cell(const struct cell_search* search, const struct hit* hit) {
  volatile struct cached_cell* entry = search->entry;
  entry->name = 0;
  entry->key = search->key;
  entry->generation = hit->on.generation;
  entry->cell = hit->on.own_cell;
  entry->name = search->name;
}
