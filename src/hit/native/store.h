// The memory in which the agent and the host keep rows and open starts. Processes map it at
// different addresses, so it refers to its parts by offsets.
//
// First come the tables' chains, a window for each question. The rest is a heap of nodes, whose
// sizes are powers of two. None crosses the edge of a window.
#pragma once

#include "hit/program.h"
#include "hit/tables.h"

enum {
  HIT_WINDOW = 1 << 20,
  HIT_UNIT = 64,  // the smallest node
  HIT_SIZE_CLASSES = 15,
  HIT_CELL_CHAIN_BITS = 17,
  HIT_START_CHAIN_BITS = 6,
  HIT_MATCH_ROOT_BITS = 10,
  HIT_MATCH_BRANCH_BITS = 3,
  HIT_MATCH_PLACES = 11,
  HIT_MATCH_DEPTH = 7,
  HIT_STACK_CHAIN_BITS = 14,
  HIT_LOSS_STRIPES = 8,
  // In one table. Past the first limit, threads share their new cells.
  HIT_MAX_OWN_CELLS = 1 << 18,
  HIT_MAX_CELLS = (1 << 20) + HIT_MAX_OWN_CELLS + HIT_MAX_ROWS,
  HIT_LONGEST_CHAIN = 1 << 20,  // ends a cycle that a wild write has made
};

typedef uint32_t hit_ref;  // NOLINT(modernize-use-using): an offset in units; 0 for none

struct hit_store_shape {
  uint64_t heap_start;
  uint64_t heap_end;
};

// What lies outside the offsets, and is always mapped.
struct __attribute__((aligned(128))) hit_store {
  struct hit_question_state questions[HIT_MAX_QUESTIONS];
  uint64_t heap_used;
  // Each is a list's first node, and above it a count that tells its uses apart.
  uint64_t free_nodes[HIT_SIZE_CLASSES];
  uint64_t losses[HIT_MAX_QUESTIONS][HIT_LOSS_STRIPES][HIT_LOSS_KINDS];
  hit_ref matched[1 << HIT_MATCH_ROOT_BITS];
  uint64_t stack_count;
  hit_ref stacks[1 << HIT_STACK_CHAIN_BITS];
};

struct hit_node {
  hit_ref next;
  uint32_t size_class;
};

// The start's record follows. One of a thread has no owner until it is taken.
struct hit_start_node {
  struct hit_node node;
  struct hit_place place;
};

// Matched starts lie in trees of these. A start takes the first free place on the way that its hash
// leads, so a tree grows only as far as it is full, and nothing in it ever moves.
struct hit_match_node {
  struct hit_node node;
  hit_ref branches[1 << HIT_MATCH_BRANCH_BITS];
  uint64_t places[HIT_MATCH_PLACES];  // 0, or 32 more bits of the hash << 32 | the start
};

// The stack's words follow. Its number is its reference.
struct hit_stack_node {
  struct hit_node node;
  uint64_t hash;
  uint64_t size;
};

// It has room for only as many values of the key as its question has keys.
struct hit_cell_node {
  struct hit_node node;
  struct hit_cell cell;
  // In a head: a node with a 32-bit size and the bytes for each text among the keys.
  uint64_t texts;
  struct hit_cell_key key;
};

// What only one thread uses.
struct hit_thread_node {
  struct hit_node node;
  hit_ref found;  // freed when the next start is found
  hit_ref spare[HIT_SIZE_CLASSES];
  uint8_t spare_count[HIT_SIZE_CLASSES];
  hit_ref starts[1 << HIT_START_CHAIN_BITS];
  struct hit_nest nests[HIT_MAX_SCOPES];
};

static inline uint32_t hit_size_class(uint32_t size) {
  return size <= HIT_UNIT ? 0 : 26 - __builtin_clz(size - 1);
}

static inline uint32_t hit_node_size(uint32_t size_class) { return HIT_UNIT << size_class; }

static inline uint32_t hit_cell_node_size(uint32_t keys) {
  return (uint32_t)sizeof(struct hit_cell_node) - 8 * (HIT_MAX_KEYS - keys);
}

static inline uint64_t hit_chains_at(uint32_t question, uint64_t generation) {
  return (uint64_t)question * HIT_WINDOW + (generation & 1) * (HIT_WINDOW / 2);
}

// Anyone who maps the memory can write anything to it, so each reference is checked.
static inline int hit_is_node(const struct hit_store_shape* shape, hit_ref ref, uint64_t size) {
  const uint64_t offset = (uint64_t)ref * HIT_UNIT;
  return offset >= shape->heap_start && offset < shape->heap_end &&
         offset % HIT_WINDOW + size <= HIT_WINDOW;
}

static inline void hit_free_node(struct hit_store* store, struct hit_node* node, hit_ref ref,
                                 uint32_t size_class) {
  uint64_t* list = &store->free_nodes[size_class];
  uint64_t head = __atomic_load_n(list, __ATOMIC_RELAXED);
  do {
    __atomic_store_n(&node->next, (hit_ref)head, __ATOMIC_RELAXED);
  } while (!__atomic_compare_exchange_n(list, &head, ((head >> 32) + 1) << 32 | ref, 1,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}
