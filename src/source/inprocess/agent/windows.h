// The counters, store and chunks of the shared memory, which a process maps a window at a time as
// it comes to need them. So it takes little of the program's address space, and of what mlockall
// locks.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared.h"

#pragma GCC visibility push(hidden)

// Maps the header and the first windows, and sets session.shared. Returns 0 or a negative errno.
long map_shared_memory(int fd);

void unmap_shared_memory(void);

extern uint8_t* windows[SDT_MAX_WINDOWS];
uint8_t* map_shared_byte(uint64_t offset);

// Maps what hits may ever need, as far as the limit allows: a sandbox is about to prevent that.
void map_windows_ahead(void);

#pragma GCC visibility pop

// The byte at `offset` from the end of the header; null if its window cannot be mapped.
static inline uint8_t* shared_byte(uint64_t offset) {
  uint8_t* window = __atomic_load_n(&windows[offset / SDT_WINDOW_SIZE], __ATOMIC_ACQUIRE);
  return __builtin_expect(window != 0, 1) ? window + offset % SDT_WINDOW_SIZE
                                          : map_shared_byte(offset);
}
