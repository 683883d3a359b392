// What hit programs leave behind for the tracer: rows, open starts and counts of losses.
#pragma once

#include <stdint.h>

enum hit_loss {
  HIT_LOST_EVENTS,
  HIT_LOST_TABLE_FULL,
  HIT_LOST_STARTS_FULL,
  HIT_LOST_UNREADABLE,
  HIT_LOST_UNENDED,
  HIT_LOST_UNSTARTED,
  HIT_LOST_THREADS_FULL,
  HIT_LOST_CUT_STRINGS,
  HIT_LOST_CROWDED,     // hits whose strings did not all fit in their record
  HIT_LOST_CROSSED,     // pairs whose start and end differ in a value of one name
  HIT_LOST_TAIL_CALLS,  // calls that left by a jump that cannot be followed
  HIT_LOST_OVERLAPPED,  // contexts of one thread that did not nest
  HIT_LOST_INLINED,     // calls that were inlined, and so have no return to pair with
  HIT_NO_LOSS = 15,
  HIT_LOSS_KINDS = 16,
};

enum {
  HIT_MAX_KEYS = 9,  // a stack is one more than users can name
  // A question's table holds this much between two reports.
  HIT_MAX_ROWS = 65536,
  HIT_MAX_KEY_BYTES = 32 << 20,
  HIT_SUB_BUCKET_BITS = 5,
};

// A row is made of cells: one for each bucket, and in process for each thread. The cell with no
// owner and no measure is its head, which exists as soon as any does.
struct hit_cell_key {
  uint64_t sites;  // the hit's site, its start's << 24, and the owner << 48
  uint64_t shape;  // the bucket, its hit_measure << 22, and from bit 24 four bits for each key
  uint64_t values[HIT_MAX_KEYS];  // a text stands here as its hash
};
enum { HIT_OWNER_SHIFT = 48, HIT_MEASURE_SHIFT = 22, HIT_KEY_STATES_SHIFT = 24 };
enum { HIT_KEY_IS_TEXT = 8 };  // beside a key's hit_state
enum hit_measure { HIT_NO_MEASURE, HIT_OF_UNSIGNED, HIT_OF_SIGNED, HIT_OF_DOUBLES };

static inline uint32_t hit_key_state(uint64_t shape, uint32_t key) {
  return (uint32_t)(shape >> (HIT_KEY_STATES_SHIFT + 4 * key)) & 15;
}

// Of the values' bits; the sign bit of signed ones is flipped.
struct hit_cell {
  uint64_t count;
  uint64_t sum, sum_high;
  uint64_t min, max;
};

// Each question has two tables. The tracer empties one while the other is filled.
struct hit_table_use {
  uint64_t rows, key_bytes, cells;
};
struct hit_question_state {
  uint64_t generation;
  uint64_t rest_of_cache_line[7];
  struct hit_table_use tables[2];
  uint64_t rest_of_next_line[2];
};

struct hit_place {
  uint32_t owner;  // a thread, or for a matched start a process
  uint32_t scope;  // with the group << 8
  uint64_t position;
};

// One thread's part of a scope.
struct hit_nest {
  uint16_t depth;  // starts that wait, stored or not
  uint16_t top;    // where they nest: the position of the next one
  uint16_t reach;  // all positions ever used are below this
  uint8_t question;
  uint8_t flags;
};

// 32 buckets to each power of two, so whole numbers below 64 are exact. From -1888 to 1919, in the
// order of the values.
static inline int32_t hit_integer_bucket(uint64_t bits, int is_signed) {
  const int is_negative = is_signed && (int64_t)bits < 0;
  const uint64_t magnitude = is_negative ? 0 - bits : bits;
#ifdef __bpf__
  // It has no instruction for this, and the verifier would follow every branch.
  uint64_t shift = 0;
  uint64_t rest = magnitude >> HIT_SUB_BUCKET_BITS;
#pragma unroll
  for (uint64_t width = 32; width > 0; width /= 2) {
    uint64_t negated = 0 - (rest >> width);
    __asm__ volatile("" : "+r"(negated));
    rest >>= (negated >> 63) * width;
    shift += (negated >> 63) * width;
  }
#else
  const uint64_t shift =
      63 - HIT_SUB_BUCKET_BITS - __builtin_clzll(magnitude | 1U << HIT_SUB_BUCKET_BITS);
#endif
  const int32_t index = (int32_t)((shift << HIT_SUB_BUCKET_BITS) + (magnitude >> shift));
  return is_negative ? -index : index;
}
