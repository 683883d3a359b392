// The one place where the agent enters the kernel, and what it may not do there.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "system.h"

#pragma GCC visibility push(hidden)

// One for the whole process, though a filter may bind only some of its threads.
extern struct sdt_verdict verdict;
extern const struct sdt_call_row call_rows[SDT_CALL_COUNT];

// Adds to the forbidden calls, and returns those that were allowed until now.
uint64_t forbid_calls(uint64_t calls);
void allow_calls(uint64_t calls);

// Waits, for a fraction of a second at most, for threads that have passed the gate already.
void await_calls_under_way(void);

// Sets session.reads_tsc.
void choose_clock(void);
// For where session.reads_tsc is false, and for a thread's first reading.
uint64_t read_clock_with_care(void);

#pragma GCC visibility pop

static inline bool is_any_forbidden(uint64_t calls) {
  return (__atomic_load_n(&verdict.forbidden, __ATOMIC_SEQ_CST) & calls) != 0;
}
