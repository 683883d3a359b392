// Reading the program's memory. A bad pointer never faults.
#pragma once

#include <stdint.h>

#include "shared.h"

// What a thread has learnt of its stack.
struct own_stack {
  uint64_t lowest_own, highest_gap;
};

struct memory_reader {
  struct own_stack* stack;
  const struct sdt_site* site;
  uint64_t stack_pointer;
  uint32_t tid;
};

#pragma GCC visibility push(hidden)

// Returns how many bytes came before the first that cannot be read. If those are too few, sets
// `state` to the reason.
uint64_t read_memory(const struct memory_reader* reader, void* to, uint64_t address, uint64_t size,
                     uint32_t* state);

// Returns the string's length, `limit` for any that is longer, or a negated hit_state.
int read_until_nul(const struct memory_reader* reader, uint8_t* to, uint64_t address,
                   uint32_t limit);

// How many bytes from the stack pointer up stay mapped for as long as the hit lasts.
uint64_t own_stack_above(const struct memory_reader* reader);

#pragma GCC visibility pop
