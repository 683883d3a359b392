// What the agent holds for as long as its process lives.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared.h"
#include "system.h"

enum { CELL_CACHES = 16 };

// On a page that the kernel wipes in a child, which thereby knows that its parent's slots are not
// its own. That also holds after a fork that runs no pthread_atfork handlers.
struct process {
  uint64_t generation;
  uint64_t pid;
  uint64_t pid_namespace;
  uint64_t tried_calls;
  uint32_t cell_cache_owners[CELL_CACHES];
  // Apart from what every hit reads.
  __attribute__((aligned(128))) int64_t calls_under_way;
};

struct session {
  struct sdt_shared* shared;  // null until the tracer has answered
  const struct sdt_bulletin* bulletin;
  struct process* process;
  struct sdt_geometry geometry;
  uint64_t store_at;  // from the end of the header
  bool reads_tsc;
  uint32_t incarnation;  // tells it from what the process ran before an exec
  uint64_t image;
  uint32_t unwind_image;  // the same, in the unwind tables
  const uint64_t* unwind_words;
  const uint8_t* off_bits;  // null without a budget
  uint64_t main_stack_end, main_thread_pointer;
  // Only in an agent that is injected; see sdt_agent_addresses.
  uint8_t* places;
  int32_t tid_offset;  // 0 until a thread has found it
  uint64_t journal;
};

__attribute__((visibility("hidden"))) extern struct session session;

static inline bool tracer_is_alive(void) {
  return (LOAD(session.bulletin->lease) & SDT_LEASE_HOLDER) != 0;
}

static inline void count_trouble(enum sdt_trouble trouble) {
  if (session.shared) __atomic_fetch_add(&session.shared->troubles[trouble], 1, __ATOMIC_RELAXED);
}

// For a trouble that may come with every hit, and whose number does not matter.
static inline void flag_trouble(enum sdt_trouble trouble) {
  if (session.shared && LOAD(session.shared->troubles[trouble]) == 0) count_trouble(trouble);
}
