// The program's maps. Where a size is 1 here, the tracer sets it to suit the question.
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "shared.h"

const volatile struct config config SEC(".rodata.config");
struct state state;

#define TABLE(name, kind, flags, key_bytes, value_bytes) \
  struct {                                               \
    __uint(type, kind);                                  \
    __uint(map_flags, flags);                            \
    __uint(key_size, key_bytes);                         \
    __uint(value_size, value_bytes);                     \
    __uint(max_entries, 1);                              \
  } name SEC(".maps")
// Memory is taken as entries come, so a large limit costs little.
#define HASH(name, key_type, value_type) \
  TABLE(name, BPF_MAP_TYPE_HASH, BPF_F_NO_PREALLOC, sizeof(key_type), sizeof(value_type))
#define ARRAY(name, flags, value_type) TABLE(name, BPF_MAP_TYPE_ARRAY, flags, 4, sizeof(value_type))
#define RING(name)                      \
  struct {                              \
    __uint(type, BPF_MAP_TYPE_RINGBUF); \
    __uint(max_entries, PAGE_BYTES);    \
  } name SEC(".maps")

// Threads go by the kernel's own ids here, which no pid namespace changes.
struct place {
  __u32 thread;
  __u32 group;
  __u64 position;  // a stack pointer, or a depth of nesting
};

struct known_mappings {
  __u64 exec_id, code_pages, holds;
};

HASH(specs, __u32, struct spec);
HASH(tests, __u32, struct test);
ARRAY(next_steps, BPF_F_MMAPABLE, __u64);
ARRAY(site_counts, BPF_F_MMAPABLE, __u64);
ARRAY(workspaces, 0, struct workspace);
HASH(loop_marks, struct place, __u8);

RING(events);
HASH(even_rows, struct row_key, struct row);
HASH(odd_rows, struct row_key, struct row);
HASH(threads, __u32, struct open_starts);
HASH(starts, struct place, struct record);

RING(notices);
HASH(members, __u32, __u32);   // pid -> membership
HASH(signalled, __u32, __u8);  // threads whose next HOLD_SIGNAL is ours
HASH(introduced, __u32, struct known_mappings);

#define COUNT_LOSS(kind) __sync_fetch_and_add(&state.losses.kind, 1)

// What bpf_loop() wants from its callback.
enum { LOOP_ON, LOOP_DONE };
enum { MAX_LOOP_TURNS = 1 << 23 };
