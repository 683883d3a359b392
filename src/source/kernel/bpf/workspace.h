// The memory in which one hit is worked on, and the part of the platform that lies there.
#pragma once

#include "maps.h"

struct hit_context {
  __u64 registers[HIT_REGISTERS];
  __u64 thread;
  __u64 goroutine;
  __u32 slot;
  __u32 next_step;
  __u32 has_returned;
};

#include "hit/machine.h"

// Programs that sleep can be preempted, so it cannot belong to a processor. The tracer makes the
// map's values longer: the area goes on, the found start follows it, and then room for the longest
// copy.
struct workspace {
  struct hit hit;
  __u8 head[HEAD_ROOM];
  __u8 area[8];
};
_Static_assert(sizeof(struct hit) <= HIT_BYTES, "the tracer must leave room for it");

enum { NO_SLOT = MAX_SLOTS };

// A global function knows only the size of what it is passed, so it finds the rest anew.
static __always_inline struct workspace* workspace_at(__u32 slot) {
  return bpf_map_lookup_elem(&workspaces, &slot);
}

HIT_INLINE int hit_uses(enum hit_feature feature) { return (config.features & feature) != 0; }

HIT_INLINE const volatile struct hit_limits* hit_limits(const struct hit* hit) {
  return &config.limits;
}

HIT_INLINE const struct hit_test* hit_test_at(const struct hit* hit, uint32_t index) {
  return bpf_map_lookup_elem(&tests, &index);
}

static __always_inline void lose(__u32 question, enum hit_loss kind) {
  __sync_fetch_and_add(&state.losses[hit_at_most(question, HIT_MAX_QUESTIONS - 1)][kind], 1);
  if (kind == HIT_LOST_EVENTS) COUNT_TROUBLE(gaps);
}

HIT_INLINE void hit_lose(const struct hit* hit, uint32_t question, enum hit_loss kind) {
  lose(question, kind);
}

HIT_INLINE uint8_t* hit_area(const struct hit* hit, uint64_t offset) {
  struct workspace* work = workspace_at(hit->on.slot);
  return work ? (__u8*)work->area + hit_at_most(offset, config.limits.area_size) : NULL;
}

HIT_INLINE uint8_t* hit_found(const struct hit* hit, uint64_t offset) {
  struct workspace* work = workspace_at(hit->on.slot);
  if (!work) return NULL;
  return (__u8*)work->area + config.limits.area_size + 8 +
         hit_at_most(offset, config.limits.start_size);
}

HIT_INLINE void hit_copy(void* to, const void* from, uint64_t size) {
  bpf_probe_read_kernel(to, size, from);
}

// Linux 6.1 loses a bound in a sum of 32 bits, so the sum gets one of its own.
HIT_INLINE uint32_t hit_length(uint8_t* text, uint64_t size) {
  text[size] = 0;
  const __u64 room = hit_at_most(size + 1, config.limits.string_size + 1ULL);
  return bpf_probe_read_kernel_str(text, room, text) - 1;
}

// Puts all of the hit's record but its texts right before those, with room for a thread's record.
static __always_inline struct hit_record* write_head(struct workspace* work, __u32 kind) {
  const struct hit* hit = &work->hit;
  const __u64 count = hit_at_most(hit->value_count, HIT_MAX_VALUES);
  __u8* head = work->head + sizeof(struct hit_record) +
               hit_at_most(HIT_MAX_HEAD - hit_texts_at(count), HIT_MAX_HEAD);
  *(struct hit_record*)head = hit_header(hit, kind);
  __u64* body = (__u64*)(head + sizeof(struct hit_record));
  if (count > 4) {
    hit_copy(body, hit->tags, count);
    hit_copy(body + hit_at_most((count + 7) / 8, HIT_MAX_VALUES / 8), hit->values, 8 * count);
  } else if (count > 0) {
    body[0] = *(const __u64*)hit->tags;
    body[1] = hit->values[0];
    if (count > 1) body[2] = hit->values[1];
    if (count > 2) body[3] = hit->values[2];
    if (count > 3) body[4] = hit->values[3];
  }
  return (struct hit_record*)head;
}

static long try_slot(__u32 turn, __u32* taken) {
  const __u32 first = bpf_get_smp_processor_id() * config.slots_per_cpu;
  const __u64 slot = hit_at_most((first + turn) % config.slot_count, MAX_SLOTS - 1);
  __u64* lock = &state.locks[slot].turn;
  const __u64 seen = *(volatile __u64*)lock;
  if ((seen & 1) || __sync_val_compare_and_swap(lock, seen, seen + 1) != seen) return LOOP_ON;
  *taken = slot;
  return LOOP_DONE;
}

__noinline int take_slot(void) {
  __u32 slot = NO_SLOT;
  bpf_loop(config.slot_count, try_slot, &slot, 0);
  return slot;
}

static __always_inline void release_slot(__u32 slot) {
  __u64* lock = &state.locks[hit_at_most(slot, MAX_SLOTS - 1)].turn;
  barrier();
  // BPF has no store with release order here. An atomic that returns a value is a full barrier, so
  // that the next user, and the tracer, see all that this hit has written.
  if (HOST_REORDERS_STORES) {
    __sync_lock_test_and_set(lock, *(volatile __u64*)lock + 1);
  } else {
    *(volatile __u64*)lock += 1;
  }
}

// Waking the tracer costs the target more than the rest of a hit, so only the message that crosses
// wake_level does. The tracer looks by itself many times a second.
static __always_inline int send(void* ring, const void* message, __u64 size) {
  const __u64 waiting = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
  const int crosses = waiting < config.wake_level && waiting + size + 16 >= config.wake_level;
  return bpf_ringbuf_output(ring, (void*)message, size,
                            crosses ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0;
}

__noinline int send_hit(__u32 slot, __u32 kind) {
  struct workspace* work = workspace_at(slot);
  if (!work) return 0;
  struct hit_record* thread = write_head(work, kind) - 1;
  *thread = (struct hit_record){hit_pack(HIT_RECORD_THREAD, hit_low(state.troubles.gaps)),
                                sizeof *thread, work->hit.on.thread};
  const __u64 size = sizeof *thread + hit_record_size(&work->hit);
  return send(&events, thread, hit_at_most(size, HEAD_ROOM + config.limits.area_size));
}

HIT_INLINE int hit_send(struct hit* hit, uint32_t kind) { return send_hit(hit->on.slot, kind); }
