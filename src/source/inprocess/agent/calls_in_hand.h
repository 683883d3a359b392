// The calls that a thread is in the middle of, as far as the agent keeps them to itself. That is
// quicker than the shared store, and can hold pointers, which another process must not be able to
// change.
#pragma once

#include "platform.h"

enum { TIMED_CALLS = 512, WAITING_FRAME_BITS = 9, WAITING_FRAMES_TRIED = 8 };

// A start with no values. One that finds its entry in use goes to the store.
struct timed_call {
  uint64_t frame;  // 0 for none
  uint64_t time;
  uint32_t site, scope;
};

// Returns that wait at their tail calls for the callee's.
struct waiting_calls {
  uint64_t frame;
  uint8_t count;
  uint8_t question;
  bool is_jumping;
  const struct sdt_site* stops[HIT_MOST_TAIL_CALLS];  // of each, the first that waits
};

struct calls_in_hand {
  uint64_t waiting_count;
  struct timed_call timed[TIMED_CALLS];
  struct waiting_calls waiting[1 << WAITING_FRAME_BITS];
};

// By slot, so that a thread that ends leaves nothing behind.
static struct calls_in_hand* calls_of_slot[SDT_MAX_SLOTS];

static inline struct calls_in_hand** calls_of(const struct writer* writer) {
  return &calls_of_slot[writer->slot - session.shared->slots];
}

// Null if it cannot be mapped.
RARE static struct calls_in_hand* find_calls(struct writer* writer) {
  if (!*calls_of(writer)) *calls_of(writer) = map_scratch(sizeof(struct calls_in_hand));
  return writer->calls = *calls_of(writer);
}

static inline struct calls_in_hand* own_calls(struct writer* writer) {
  return !UNLIKELY(!writer->calls) ? writer->calls : find_calls(writer);
}

static inline void forget_calls(struct writer* writer) {
  struct calls_in_hand* calls = *calls_of(writer);
  for (size_t i = 0; i < SDT_MARKS; ++i) writer->slot->marks[i] = 0;
  if (!calls) return;
  for (size_t i = 0; i < TIMED_CALLS; ++i) calls->timed[i].frame = 0;
  for (size_t i = 0; calls->waiting_count > 0 && i < 1 << WAITING_FRAME_BITS; ++i) {
    calls->waiting[i].count = 0;
  }
  calls->waiting_count = 0;
}

static inline void unmap_calls(void) {
  for (size_t i = 0; i < SDT_MAX_SLOTS; ++i) {
    if (calls_of_slot[i]) SYSTEM_CALL(SYS_munmap, calls_of_slot[i], sizeof(struct calls_in_hand));
    calls_of_slot[i] = NULL;
  }
}

static inline uint64_t frame_at(const struct sdt_site* site, const uint64_t* registers) {
  return registers[HIT_STACK_POINTER] + site->frame_offset;
}

static inline struct timed_call* timed_call_in(struct calls_in_hand* calls, uint64_t frame) {
  return &calls->timed[frame / 16 % TIMED_CALLS];
}
