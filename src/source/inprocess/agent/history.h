// The writing side of the history; see sdt_block. Nothing here waits or locks.
#pragma once

#include "rings.h"

#pragma GCC visibility push(hidden)

// Finds room for a record with that time. If there is none, the history has a gap.
bool make_room_in_history(struct writer* writer, uint32_t size, uint64_t time);
// The same for a brief record, which is to count from this time and value.
bool rebase_history(struct writer* writer, uint64_t time, uint64_t value);

#pragma GCC visibility pop

static inline bool pen_has_room(const struct history_pen* pen, uint32_t size) {
  return (uintptr_t)pen->cursor + size <= (uintptr_t)pen->limit;
}

// Lets a snapshot have everything before `end`.
static inline void advance_pen(struct history_pen* pen, void* end) {
  pen->cursor = end;
  __atomic_store_n(&pen->block->used, (uintptr_t)end - (uintptr_t)pen->block, __ATOMIC_RELEASE);
}

static inline bool keep_briefly(struct writer* writer, uint32_t site, uint64_t time,
                                uint64_t value) {
  enum { HALF = 1 << (SDT_BRIEF_VALUE_BITS - 1) };
  struct history_pen* pen = &writer->pen;
  if (UNLIKELY(((time - pen->time) >> SDT_BRIEF_TIME_BITS |
                (value - pen->value + HALF) >> SDT_BRIEF_VALUE_BITS) != 0 ||
               !pen_has_room(pen, sizeof(uint64_t))) &&
      !rebase_history(writer, time, value)) {
    return false;
  }
  uint64_t* out = (uint64_t*)pen->cursor;
  *out = SDT_BRIEF |
         ((value - pen->value + HALF) << SDT_BRIEF_TIME_BITS | (time - pen->time))
             << SDT_BRIEF_SITE_BITS |
         site;
  pen->time = time;
  pen->value = value;
  advance_pen(pen, out + 1);
  return true;
}
