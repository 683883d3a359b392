// The writing side of a slot's queue. Nothing here waits or locks.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "gate.h"
#include "memory.h"
#include "session.h"

// Where a slot writes in the history.
struct history_pen {
  struct sdt_block* block;  // null until the first record
  uint8_t* cursor;
  uint8_t* limit;
  uint64_t time, value;  // that the next brief record counts from
};

// A thread's hold on a slot. Stubs that count read the first two members.
struct writer {
  uint64_t generation;  // the process's, for as long as the rest can be used as it is
  uint64_t* counters;
  uint8_t* cursor;   // null until the first record
  uint8_t* limit;    // leaves room for a link
  uintptr_t origin;  // the cursor's address less its position among the chunks
  struct sdt_slot* slot;
  struct cached_cell* cell_cache;  // may be null
  uintptr_t busy_at;               // the stack pointer of the hit in progress, or 0
  uint64_t claimed_in;             // the generation in which it took the slot
  uint64_t thread;                 // pid << 32 | tid
  uint64_t time;                   // of the latest hit that needed one
  struct history_pen pen;
  uint32_t hits_until_sample;  // 0 before the first
  struct own_stack stack;
  struct calls_in_hand* calls;  // null until it is needed
  bool is_in_other_namespace;
  uint16_t hits_until_retry;  // after a search for a slot has failed
  uint8_t trouble;            // why it failed
};

#pragma GCC visibility push(hidden)

// False if the slot's counters cannot be mapped.
bool attach_writer(struct writer* writer, struct sdt_slot* slot);

// Finds room for a record with that time. If there is none, the queue has a gap.
bool make_room(struct writer* writer, uint32_t size, uint64_t time);

enum { OWNER_RECORD_SIZE = sizeof(struct hit_record) + 3 * sizeof(uint64_t) + HIT_NAME_SIZE };
// Returns its end.
uint8_t* write_owner(const struct sdt_slot* slot, uint64_t time, uint8_t* to);

#pragma GCC visibility pop

static inline bool has_room(const struct writer* writer, uint32_t size) {
  return (uintptr_t)writer->cursor + size <= (uintptr_t)writer->limit;
}

static inline uint64_t read_clock(void) {
  return UNLIKELY(!LOAD(session.reads_tsc)) ? read_clock_with_care() : host_ticks();
}

// Shows the reader everything before `end`. Arm orders plain stores only up to a store with release
// order, for one who has loaded that with acquire order ("Load-Acquire, Store-Release" in its
// manual). The reader does so, and frees a chunk in the same way.
static inline void publish(struct writer* writer, void* end) {
  writer->cursor = end;
  __atomic_store_n(&writer->slot->head, (uintptr_t)end - writer->origin, __ATOMIC_RELEASE);
}
