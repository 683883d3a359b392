// What happens at a hit.
#pragma once

#include <stdint.h>

#include "rings.h"

// A hit, one in a signal handler that interrupts it, and one more.
enum { LEVELS = 3 };

#pragma GCC visibility push(hidden)

extern THREAD_LOCAL struct writer writers[LEVELS];
// How many children of vfork or clone run on this thread's thread-local storage. While there is
// any, the first writer has no generation.
extern THREAD_LOCAL uint32_t sharers;

void handle_hit(const struct sdt_site* site, const uint64_t* registers);

#pragma GCC visibility pop
