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

struct known_mappings {
  __u64 exec_id, code_pages, holds;
};

// The tail calls that were made in one frame, and whose callee has yet to return.
struct waiting_call {
  __u64 stop, address, stack_pointer, flags;
};
struct waiting_calls {
  __u32 count;
  __u32 is_jumping;  // so the next entry in this frame is no new call
  struct waiting_call calls[HIT_MOST_TAIL_CALLS];
};

ARRAY(steps, BPF_F_MMAPABLE, struct hit_step);
ARRAY(tests, 0, struct hit_test);
ARRAY(next_stops, BPF_F_MMAPABLE, __u64);
ARRAY(site_counts, BPF_F_MMAPABLE, __u64);
ARRAY(site_traps, BPF_F_MMAPABLE, __u64);  // those of waypoints, and then by site
ARRAY(workspaces, 0, __u64);
HASH(loop_marks, struct hit_place, __u8);
// A frame that an exception has left is never heard of again.
TABLE(tail_calls, BPF_MAP_TYPE_LRU_HASH, 0, sizeof(struct hit_place), sizeof(struct waiting_calls));

RING(events);
RING(key_texts);
HASH(even_cells, struct hit_cell_key, struct hit_cell);
HASH(odd_cells, struct hit_cell_key, struct hit_cell);
HASH(threads, struct strand, struct thread);
HASH(starts, struct start_key, struct hit_record);
HASH(matches, struct start_key, struct hit_record);
// The whole of each record that is too long for those two.
HASH(long_starts, struct start_key, struct hit_record);

ARRAY(unwind_words, BPF_F_MMAPABLE, __u64);
HASH(images, __u32, __u32);  // by pid
HASH(known_stacks, __u64, __u8);

RING(notices);
HASH(members, __u32, __u32);   // pid -> membership
HASH(signalled, __u32, __u8);  // threads whose next HOLD_SIGNAL is ours
HASH(introduced, __u32, struct known_mappings);

#define COUNT_TROUBLE(kind) __sync_fetch_and_add(&state.troubles.kind, 1)

// What bpf_loop() wants from its callback.
enum { LOOP_ON, LOOP_DONE };
enum { MAX_LOOP_TURNS = 1 << 23 };
