// The writing side of the shared memory. Nothing here blocks, locks or allocates.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared.h"
#include "system.h"

// A hit, one in a signal handler that interrupts it, and one more.
enum { LEVELS = 3 };

// A thread's hold on a slot. Stubs that count read the first two members.
struct writer {
  uint64_t generation;
  uint64_t* counters;
  uint8_t* cursor;
  uint8_t* limit;  // leaves room for a link
  struct sdt_slot* slot;
  uintptr_t busy_at;  // the stack pointer of the hit in progress, or 0
  uint32_t tid;
  uint16_t hits_until_retry;  // after a search for a slot has failed
  bool has_gap;
};

// On a page that the kernel wipes in a child, which thereby knows that its parent's slots are not
// its own. That also holds after a fork that runs no pthread_atfork handlers.
struct process {
  uint64_t generation;
  uint64_t pid;
  uint64_t pid_namespace;
};

struct session {
  struct sdt_shared* shared;
  uint8_t* chunks;
  const uint32_t* lease;
  struct process* process;
  struct sdt_geometry geometry;
  uint64_t image;
};

#pragma GCC visibility push(hidden)

extern struct session session;
extern __thread struct writer writers[LEVELS] __attribute__((tls_model("initial-exec")));

bool open_session(const struct sdt_geometry* geometry, int shared_fd, int lease_fd);

// Gives the writer a slot. It holds it for later hits too, unless this is a child of vfork, which
// runs on its parent's thread-local storage.
bool claim_slot(struct writer* writer, unsigned level);

// Moves on to an empty chunk; if there is none, counts the hit as dropped.
bool take_chunk(struct writer* writer);

#pragma GCC visibility pop

static inline bool tracer_is_alive(void) {
  return (__atomic_load_n(session.lease, __ATOMIC_RELAXED) & SDT_LEASE_HOLDER) != 0;
}

static inline void count_shared(uint64_t* counter) {
  __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

// One instruction, so that a signal cannot come between its load and its store.
static inline void count_own(uint64_t* counter) { __asm__("incq %0" : "+m"(*counter) : : "cc"); }

static inline uint64_t read_clock(void) {
  if (__builtin_expect(session.geometry.use_tsc, 1)) return __builtin_ia32_rdtsc();
  int64_t time[2] = {0, 0};
  SYSTEM_CALL(SYS_clock_gettime, 1 /* CLOCK_MONOTONIC */, time);
  return (uint64_t)(time[0] * 1000000000 + time[1]);
}

// Shows the reader everything before `end`.
static inline void publish(struct writer* writer, void* end) {
  writer->cursor = end;
  __atomic_store_n(&writer->slot->head, (uint8_t*)end - session.chunks, __ATOMIC_RELEASE);
}
