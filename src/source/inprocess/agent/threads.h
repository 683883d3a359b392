// What the agent keeps for each thread, and how a thread finds that.
#pragma once

#include "platform.h"
#include "protocol.h"

// A hit, one in a signal handler that interrupts it, and one more.
enum { LEVELS = 3 };
#define NO_GENERATION UINT64_MAX

struct thread {
  uint32_t tid;  // whose place it is
  // How many children of vfork or clone run on this thread's thread-local storage. While there is
  // any, the first writer has no generation.
  uint32_t sharers;
  struct writer writers[LEVELS];
  // One for each writer. They are too large for the stack of a coroutine or a signal handler.
  struct hit hits[LEVELS];
};
_Static_assert(sizeof(struct thread) <= SDT_PLACE_SIZE, "a place has this size");

#pragma GCC visibility push(hidden)

extern THREAD_LOCAL struct thread own_thread;
struct thread* find_place(void);
// Sets session.tid_offset, by the calling thread's tid.
bool find_tid_offset(long tid);
// The hooks in libc call this before a child comes to share the storage, and once that has gone.
void count_sharers(int32_t change);

#pragma GCC visibility pop

static inline struct thread* place_at(uint32_t index) {
  return (struct thread*)(session.places + (uint64_t)(index % SDT_PLACES) * SDT_PLACE_SIZE);
}

// Null where there is no place for it, or libc has not given it a tid.
static inline struct thread* current_thread(void) {
  if (!session.places) return &own_thread;
  const uint32_t tid = host_word_of_thread(LOAD(session.tid_offset));
  return !UNLIKELY(LOAD(place_at(tid)->tid) != tid || tid == 0) ? place_at(tid) : find_place();
}
