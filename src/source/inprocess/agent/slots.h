// Who the calling thread is, and which slot of the shared memory is its own.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared.h"

// As the thread's own pid namespace numbers it.
struct identity {
  uint32_t pid;
  uint32_t tid;
  uint64_t pid_namespace;
};

#pragma GCC visibility push(hidden)

// The inode of one of /proc/self/ns, or `otherwise`.
uint64_t namespace_at(const char* path, uint64_t otherwise);

// False where a sandbox leaves no way to tell.
bool identify_thread(struct identity* identity);
// The same for one that shares its thread-local storage, which so says nothing of it.
bool identify_sharer(struct identity* identity);

// The slot that the thread has at that level of nested hits, perhaps from before an exec.
struct sdt_slot* former_slot(const struct identity* identity, unsigned level);
// Null if all are taken.
struct sdt_slot* take_slot(const struct identity* identity, unsigned level);

#pragma GCC visibility pop
