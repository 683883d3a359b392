// The part of the platform that reads the target.
#pragma once

#include "tasks.h"
#include "workspace.h"

HIT_INLINE uint64_t hit_register(const struct hit* hit, uint32_t number) {
  return hit->on.registers[hit_at_most(number, HIT_ZERO)];
}

// On i386, %gs selects the thread's first TLS descriptor, which holds its base in pieces.
__noinline __u64 thread_pointer(__u32 word_size) {
  if (word_size == 8) return word_at(CURRENT(task_thread_pointer));
  const __u64 descriptor = word_at(CURRENT(task_narrow_thread_pointer));
  return (descriptor >> 16 & 0xffffff) | (descriptor >> 56 << 24);
}

HIT_INLINE uint64_t hit_thread_pointer(const struct hit* hit) {
  return thread_pointer(hit->word_size);
}

HIT_INLINE int hit_read_vector(const struct hit* hit, uint32_t number, uint64_t* bits) { return 0; }

HIT_INLINE uint32_t hit_read_thread_name(const struct hit* hit, char name[HIT_NAME_SIZE]) {
  return bpf_get_current_comm(name, HIT_NAME_SIZE) == 0 ? HIT_READ : HIT_UNREADABLE;
}

HIT_INLINE uint64_t hit_thread(const struct hit* hit) { return hit->on.thread; }
HIT_INLINE int hit_is_in_other_namespace(const struct hit* hit) { return 0; }
HIT_INLINE void hit_take_input(struct hit* hit, const struct hit_step* step) {}

HIT_INLINE int hit_has_returned(const struct hit* hit) { return hit->on.has_returned; }

HIT_INLINE uint64_t hit_nanoseconds_since(const struct hit* hit, uint64_t time) {
  return hit->time > time ? hit->time - time : 0;
}

HIT_INLINE uint32_t hit_read(struct hit* hit, void* to, uint64_t address, uint64_t size,
                             uint32_t flags) {
  // Linux 6.1 forgets the bounds of a size that is cut to the 32 bits of the helper's prototype.
  long (*const copy)(void*, __u64, __u64) = (void*)bpf_copy_from_user;
  return copy(to, size, address) == 0 ? HIT_READ : HIT_UNREADABLE;
}

struct string_copy {
  void* into;
  __u64 from;
  __u64 room;
  long result;
};

// bpf_probe_read_user_str() fails on a page that is not yet in memory. Touch the string's pages
// one by one, and so none that lies past its end.
static long copy_after_touching(__u32 page, struct string_copy* copy) {
  char byte = 0;
  const __u64 start = page == 0 ? copy->from : (copy->from & -PAGE_BYTES) + page * PAGE_BYTES;
  if (bpf_copy_from_user(&byte, 1, (const void*)start) != 0) return LOOP_DONE;
  copy->result = bpf_probe_read_user_str(copy->into, copy->room, (const void*)copy->from);
  return copy->result > 0 ? LOOP_DONE : LOOP_ON;
}

__noinline int copy_until_nul(const struct hit* hit, __u64 address, __u32 room) {
  if (!hit) return 0;
  struct string_copy copy = {
      .into = hit_area(hit, hit->area_used),
      .from = address,
      .room = hit_at_most(room, config.limits.string_size) + 2,
  };
  if (!copy.into) return 0;
  copy.result = bpf_probe_read_user_str(copy.into, copy.room, (const void*)address);
  if (copy.result < 0) bpf_loop(room / PAGE_BYTES + 3, copy_after_touching, &copy, 0);
  return copy.result > 0 ? copy.result - 1 : -HIT_UNREADABLE;
}

HIT_INLINE int hit_read_string(struct hit* hit, uint64_t address, uint32_t room) {
  return copy_until_nul(hit, address, room);
}

HIT_INLINE uint32_t hit_begin_walk(struct hit* hit) {
  const __u32 pid = hit->on.thread >> 32;
  const __u32* image = bpf_map_lookup_elem(&images, &pid);
  return image ? *image : 0;
}

HIT_INLINE uint64_t hit_unwind_word(const struct hit* hit, uint32_t index) {
  const __u64* word = bpf_map_lookup_elem(&unwind_words, &index);
  return word ? *word : 0;
}

HIT_INLINE int hit_read_stack(struct hit* hit, uint64_t address, uint64_t* word) {
  return hit_read(hit, word, address, sizeof *word, 0) == HIT_READ;
}

// It is sent before it counts as known, so the tracer has it by the time that it meets its number.
HIT_INLINE uint64_t hit_keep_stack(struct hit* hit, uint32_t size) {
  const __u64 number = hit->hash;  // Linux 6.1 takes a key only from the stack or a map
  if (bpf_map_lookup_elem(&known_stacks, &number)) return number;
  struct hit_record* record = (struct hit_record*)hit_area(hit, hit->area_used);
  if (!record || state.stack_count >= HIT_MAX_STACKS) return 0;
  *record = (struct hit_record){hit_pack(HIT_RECORD_STACK, 0), sizeof *record + size, hit->hash};
  if (!send(&key_texts, record, hit_at_most(sizeof *record + size, LONGEST_STACK_RECORD))) return 0;
  const __u8 yes = 1;
  bpf_map_update_elem(&known_stacks, &number, &yes, BPF_ANY);
  __sync_fetch_and_add(&state.stack_count, 1);
  return hit->hash;
}

struct stack_copy {
  struct hit* hit;
  __u64 end;
};

static long copy_stack_page(__u32 page, const struct stack_copy* copy) {
  struct hit* hit = copy->hit;
  const __u64 top = hit->on.registers[HIT_STACK_POINTER];
  const __u64 from = page == 0 ? top : (top & -PAGE_BYTES) + page * PAGE_BYTES;
  __u8* to = hit_area(hit, hit->area_used);
  if (!to || from >= copy->end) return LOOP_DONE;
  const __u64 in_page = PAGE_BYTES - from % PAGE_BYTES;
  const __u64 size =
      hit_at_most(copy->end - from < in_page ? copy->end - from : in_page, PAGE_BYTES);
  if (bpf_copy_from_user(to, size, (const void*)from) != 0) return LOOP_DONE;
  hit->area_used += size;
  return LOOP_ON;
}

// A stack ends below the program's arguments or, on another thread, below its thread pointer.
HIT_INLINE void hit_take_snapshot(struct hit* hit) {
  __u8* to = hit_area(hit, hit->area_used);
  if (!to) return;
  hit_copy(to, hit->on.registers, sizeof(struct hit_snapshot));
  ((struct hit_snapshot*)to)->flags = hit->walk.flags;
  hit->area_used += sizeof(struct hit_snapshot);

  const __u64 top = hit->on.registers[HIT_STACK_POINTER];
  const __u64 to_arguments = word_at(MEMBER(word_at(CURRENT(task_mm)), mm_start_stack)) - top;
  const __u64 to_thread = hit_thread_pointer(hit) - top;
  const __u64 depth = to_arguments < to_thread ? to_arguments : to_thread;
  const struct stack_copy copy = {hit, top + hit_at_most(depth, config.limits.stack_size)};
  bpf_loop(config.limits.stack_size / PAGE_BYTES + 1, copy_stack_page, (void*)&copy, 0);
}
