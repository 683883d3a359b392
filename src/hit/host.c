#include "hit/host.h"

#include <string.h>

#include "hit/native/context.h"

struct hit_context {
  struct hit_native native;
  const struct hit_host* host;
  const struct hit_on_host* given;
};

#include "hit/native/machine.h"

HIT_INLINE const volatile struct hit_limits* hit_limits(const struct hit* hit) {
  return &hit->on.host->limits;
}

HIT_INLINE const struct hit_test* hit_test_at(const struct hit* hit, uint32_t index) {
  return &hit->on.host->tests[index];
}

HIT_INLINE uint64_t hit_hash_seed(const struct hit* hit) { return hit->on.host->hash_seed; }
HIT_INLINE struct hit_store* hit_store(const struct hit* hit) { return hit->on.host->store; }

HIT_INLINE const struct hit_store_shape* hit_store_shape(const struct hit* hit) {
  return &hit->on.host->shape;
}

HIT_INLINE void* hit_store_at(const struct hit* hit, uint64_t offset) {
  return hit->on.host->memory + offset;
}

HIT_INLINE uint64_t hit_thread(const struct hit* hit) { return hit->on.given->thread; }

HIT_INLINE uint32_t hit_process(const struct hit* hit) { return hit_thread(hit) >> 32; }

HIT_INLINE uint64_t hit_nanoseconds_since(const struct hit* hit, uint64_t time) {
  return hit->time > time ? hit->time - time : 0;
}

HIT_INLINE void hit_take_input(struct hit* hit, const struct hit_step* step) {
  const struct hit_input* input = &hit->on.given->inputs[step->constant];
  if (!hit_has_text(input->tag)) {
    hit_set(hit, step->into, input->tag, input->word);
    return;
  }
  const uint32_t room =
      step->flags & HIT_IS_UNCUT ? hit_limits(hit)->stack_size : hit_text_room(hit);
  if (input->size > 0) {
    memcpy(hit_area(hit, hit->area_used), input->text, hit_at_most(input->size, room));
  }
  hit_keep_text(hit, step->into, input->tag, input->size, room);
}

HIT_INLINE int hit_send(struct hit* hit, uint32_t kind) {
  void* to = hit->on.host->reserve(hit->on.host->listener, hit_record_size(hit));
  if (to) hit_write_record(hit, kind, to);
  return to != NULL;
}

HIT_INLINE int hit_send_found(struct hit* hit) {
  struct hit_record* to = hit->on.host->reserve(hit->on.host->listener, hit->found_size);
  if (!to) return 0;
  memcpy(to, hit_found(hit, 0), hit->found_size);
  to->tag = hit_pack(HIT_RECORD_UNENDED, hit_low(to->tag));
  return 1;
}

HIT_INLINE int hit_join_goroutine(struct hit* hit, uint64_t goroutine) {
  const struct hit_host* host = hit->on.host;
  hit->on.native.thread = NULL;
  hit->on.native.thread_ref = host->find_goroutine(host->listener, hit_process(hit), goroutine);
  return hit->on.native.thread_ref != NULL;
}

HIT_INLINE uint32_t hit_enter_table(struct hit* hit) { return hit_question_state(hit)->generation; }

// The host has no target to read, counts sites in the table too, and is alone with that.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
HIT_INLINE uint64_t hit_register(const struct hit* hit, uint32_t number) { return 0; }
HIT_INLINE uint64_t hit_thread_pointer(const struct hit* hit) { return 0; }
HIT_INLINE int hit_is_in_other_namespace(const struct hit* hit) { return 0; }
HIT_INLINE uint32_t hit_read(struct hit* hit, void* to, uint64_t address, uint64_t size,
                             uint32_t flags) {
  return HIT_UNREADABLE;
}
HIT_INLINE int hit_read_string(struct hit* hit, uint64_t address, uint32_t room) {
  return -HIT_UNREADABLE;
}
HIT_INLINE int hit_read_vector(const struct hit* hit, uint32_t number, uint64_t* bits) { return 0; }
HIT_INLINE uint32_t hit_read_thread_name(const struct hit* hit, char name[HIT_NAME_SIZE]) {
  return HIT_UNREADABLE;
}
HIT_INLINE void hit_take_snapshot(struct hit* hit) {}
HIT_INLINE int hit_has_returned(const struct hit* hit) { return 0; }
HIT_INLINE uint32_t hit_begin_walk(struct hit* hit) { return 0; }
HIT_INLINE uint64_t hit_unwind_word(const struct hit* hit, uint32_t index) { return 0; }
HIT_INLINE int hit_read_stack(struct hit* hit, uint64_t address, uint64_t* word) { return 0; }
HIT_INLINE int hit_count_site(struct hit* hit) { return 0; }
HIT_INLINE void hit_leave_table(struct hit* hit) {}
HIT_INLINE void hit_note_own_cell(struct hit* hit, struct hit_cell* cell, uint32_t generation) {}
// NOLINTEND(misc-unused-parameters)

static struct hit_context context_of(const struct hit_host* host, hit_ref* thread_ref) {
  return (struct hit_context){.native = {.area = host->area, .thread_ref = thread_ref, .owner = 1},
                              .host = host};
}

void hit_host_run(const struct hit_host* host, const struct hit_step* program,
                  const struct hit_on_host* given) {
  struct hit hit;
  hit.on = context_of(host, given->thread_ref);
  hit.on.given = given;
  hit.time = given->time;
  hit_begin(&hit, program, given->site);
  hit.start_site = given->start_site;
  hit_run(&hit, program);
}

void hit_host_forget_starts(const struct hit_host* host, hit_ref* thread_ref) {
  struct hit hit = {.on = context_of(host, thread_ref)};
  hit_forget_starts(&hit);
}
