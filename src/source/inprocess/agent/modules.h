// Which modules the program has loaded, and which stubs go with each. All of this runs at start-up
// or under the loader's lock, so on one thread at a time.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// Whether any of its namespaces is.
bool is_loader_in_state(const struct r_debug* loader, unsigned state);

// Unmaps the stubs of modules that have gone, and returns how many modules are new since the last
// call; -1 if there is no memory to keep track.
long update_modules(const struct r_debug* loader);

// Unmaps all stubs.
void release_modules(void);

uint64_t bias_of_new_module(size_t index);

// The region will be unmapped with that new module; never, for SDT_NO_MODULE.
bool tie_to_module(uint32_t index, void* region, size_t size);

#pragma GCC visibility pop
