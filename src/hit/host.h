// Hit programs on the host, for hits that a source has handed over or a recording holds.
#pragma once

#include "hit/native/store.h"

#ifdef __cplusplus
extern "C" {
#endif

// What a step HIT_OP_INPUT reads.
struct hit_input {
  uint64_t word;
  const char* text;
  uint32_t size;
  uint8_t tag;
};

struct hit_host {
  struct hit_limits limits;
  struct hit_store_shape shape;
  struct hit_store* store;
  uint8_t* memory;  // what the store's offsets count from
  uint8_t* area;
  const struct hit_test* tests;
  uint64_t hash_seed;
  // Gives room for a record that a program emits, or null.
  void* (*reserve)(void* listener, uint32_t size);
  // Gives what hit_on_host::thread_ref is for a thread, or null.
  hit_ref* (*find_goroutine)(void* listener, uint32_t pid, uint64_t goroutine);
  void* listener;
};

struct hit_on_host {
  uint32_t site;
  uint32_t start_site;  // of a pair that a source has made
  uint64_t time;
  uint64_t thread;      // pid << 32 | tid
  hit_ref* thread_ref;  // 0 at first, and kept for as long as the thread lives
  const struct hit_input* inputs;
};

void hit_host_run(const struct hit_host* host, const struct hit_step* program,
                  const struct hit_on_host* hit);
void hit_host_forget_starts(const struct hit_host* host, hit_ref* thread_ref);

#ifdef __cplusplus
}
#endif
