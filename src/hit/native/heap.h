// Taking nodes from the store and giving them back. Nothing here waits or locks.
//
// The platform defines the four functions below. Its hit_context has a hit_native `native`.
#pragma once

#include "hit/machine.h"
#include "hit/native/store.h"

HIT_INLINE struct hit_store* hit_store(const struct hit* hit);
HIT_INLINE const struct hit_store_shape* hit_store_shape(const struct hit* hit);
HIT_INLINE uint32_t hit_process(const struct hit* hit);  // tells it from all others of the run
// Null if it cannot be mapped.
HIT_INLINE void* hit_store_at(const struct hit* hit, uint64_t offset);

enum { HIT_MOST_SPARES = 32 };

HIT_INLINE void* hit_node_at(const struct hit* hit, hit_ref ref, uint64_t size) {
  return hit_is_node(hit_store_shape(hit), ref, size) ? hit_store_at(hit, (uint64_t)ref * HIT_UNIT)
                                                      : 0;
}

HIT_INLINE hit_ref hit_reuse_node(const struct hit* hit, uint32_t size_class) {
  uint64_t* list = &hit_store(hit)->free_nodes[size_class];
  for (uint64_t head = __atomic_load_n(list, __ATOMIC_ACQUIRE);;) {
    struct hit_node* node = hit_node_at(hit, (hit_ref)head, hit_node_size(size_class));
    if (!node) return 0;
    const uint64_t rest = ((head >> 32) + 1) << 32 | __atomic_load_n(&node->next, __ATOMIC_RELAXED);
    if (__atomic_compare_exchange_n(list, &head, rest, 1, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
      return (hit_ref)head;
    }
  }
}

// Starts leave a quarter of the heap to all else.
HIT_INLINE hit_ref hit_fresh_node(const struct hit* hit, uint32_t size, int is_for_start) {
  const struct hit_store_shape* shape = hit_store_shape(hit);
  const uint64_t room = (shape->heap_end - shape->heap_start) / 4 * (is_for_start ? 3 : 4);
  uint64_t* used = &hit_store(hit)->heap_used;
  for (uint64_t old = __atomic_load_n(used, __ATOMIC_RELAXED);;) {
    const uint64_t at = old % HIT_WINDOW + size > HIT_WINDOW ? (old | (HIT_WINDOW - 1)) + 1 : old;
    const hit_ref ref = (hit_ref)((shape->heap_start + at) / HIT_UNIT);
    if (old > room || at + size > room || !hit_node_at(hit, ref, size)) return 0;
    if (__atomic_compare_exchange_n(used, &old, at + size, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      return ref;
    }
  }
}

// Null if there is no room.
HIT_RARE void* hit_allocate(const struct hit* hit, uint32_t size, int is_for_start, hit_ref* ref) {
  const uint32_t size_class = hit_size_class(size);
  if (size_class >= HIT_SIZE_CLASSES) return 0;
  *ref = hit_reuse_node(hit, size_class);
  if (*ref == 0) *ref = hit_fresh_node(hit, hit_node_size(size_class), is_for_start);
  struct hit_node* node = hit_node_at(hit, *ref, hit_node_size(size_class));
  if (node) node->size_class = size_class;
  return node;
}

// The same from what the thread has freed itself, which takes no atomic instruction.
HIT_INLINE void* hit_allocate_start(const struct hit* hit, struct hit_thread_node* thread,
                                    uint32_t size, hit_ref* ref) {
  const uint32_t size_class = hit_size_class(size);
  if (size_class >= HIT_SIZE_CLASSES) return 0;
  *ref = thread->spare[size_class];
  struct hit_node* node = hit_node_at(hit, *ref, hit_node_size(size_class));
  if (HIT_UNLIKELY(!node)) return hit_allocate(hit, size, 1, ref);
  thread->spare[size_class] = node->next;
  --thread->spare_count[size_class];
  return node;
}

// For a node that others will read as soon as it is linked.
HIT_INLINE void hit_clear_node(void* node, uint32_t size) {
  volatile uint8_t* bytes = node;
  for (uint32_t i = sizeof(struct hit_node); i < size; ++i) bytes[i] = 0;
}

HIT_INLINE void hit_link_node(hit_ref* chain, struct hit_node* node, hit_ref ref) {
  hit_ref first = __atomic_load_n(chain, __ATOMIC_RELAXED);
  do {
    __atomic_store_n(&node->next, first, __ATOMIC_RELAXED);
  } while (!__atomic_compare_exchange_n(chain, &first, ref, 1, __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}

HIT_INLINE void hit_free_start(const struct hit* hit, struct hit_thread_node* thread, hit_ref ref) {
  struct hit_node* node = hit_node_at(hit, ref, HIT_UNIT);
  if (!node) return;
  const uint32_t size_class = hit_at_most(node->size_class, HIT_SIZE_CLASSES - 1);
  if (HIT_UNLIKELY(thread->spare_count[size_class] > HIT_MOST_SPARES >> size_class / 2)) {
    hit_free_node(hit_store(hit), node, ref, size_class);
    return;
  }
  node->next = thread->spare[size_class];
  thread->spare[size_class] = ref;
  ++thread->spare_count[size_class];
}
