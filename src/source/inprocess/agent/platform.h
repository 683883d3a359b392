// What hit programs need of the agent.
#pragma once

#include "gate.h"
#include "history.h"
#include "hit/native/context.h"
#include "memory.h"
#include "rings.h"
#include "windows.h"

struct hit_context {
  struct hit_native native;
  struct writer* writer;
  const struct sdt_site* site;
  const uint64_t* registers;
  struct hit_cell* own_cell;
  uint32_t generation;  // of that cell
  bool has_returned;    // the call that has waited for its tail call
  // What can be read of the stack without asking the kernel, and where that lies.
  uint64_t window_start, window_size;
  const uint8_t* window;
};

#include "hit/native/machine.h"

__attribute__((visibility("hidden"))) uint64_t vector_register(uint32_t number);  // in entry.S

// Most of these need only the process's session.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

HIT_INLINE const volatile struct hit_limits* hit_limits(const struct hit* hit) {
  return &session.geometry.limits;
}

HIT_INLINE const struct hit_test* hit_test_at(const struct hit* hit, uint32_t index) {
  return (const struct hit_test*)(session.bulletin + 1) + index;
}

HIT_INLINE uint64_t hit_hash_seed(const struct hit* hit) { return session.geometry.hash_seed; }
HIT_INLINE struct hit_store* hit_store(const struct hit* hit) { return &session.shared->store; }

HIT_INLINE const struct hit_store_shape* hit_store_shape(const struct hit* hit) {
  return &session.geometry.store;
}

HIT_INLINE void* hit_store_at(const struct hit* hit, uint64_t offset) {
  return shared_byte(session.store_at + offset);
}

HIT_INLINE uint64_t hit_register(const struct hit* hit, uint32_t number) {
  return hit->on.registers[number];
}

// The agent uses no vector register, so they still hold what the program had in them.
HIT_INLINE int hit_read_vector(const struct hit* hit, uint32_t number, uint64_t* bits) {
  *bits = vector_register(number);
  return 1;
}

HIT_INLINE uint32_t hit_read_thread_name(const struct hit* hit, char name[HIT_NAME_SIZE]) {
  return SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name) == 0 ? HIT_READ : HIT_FORBIDDEN;
}

HIT_INLINE uint64_t hit_thread_pointer(const struct hit* hit) {
  return (uintptr_t)__builtin_thread_pointer();
}

HIT_INLINE uint64_t hit_thread(const struct hit* hit) { return hit->on.writer->thread; }

// A pid has 22 bits. It outlasts an exec, and a container's may be another's too.
HIT_INLINE uint32_t hit_process(const struct hit* hit) {
  const uint32_t pid = hit_thread(hit) >> 32 ^ session.incarnation << 22;
  return hit->on.writer->is_in_other_namespace
             ? pid ^ (uint32_t)hit_mix(LOAD(hit->on.writer->slot->pid_namespace))
             : pid;
}

HIT_INLINE int hit_is_in_other_namespace(const struct hit* hit) {
  return hit->on.writer->is_in_other_namespace;
}

HIT_INLINE uint64_t nanoseconds_in(uint64_t ticks) {
  return (uint64_t)((unsigned __int128)ticks * LOAD(session.bulletin->tick_length) >> 32);
}

// A sandbox may take the time-stamp counter away between a start and its end.
RARE static uint64_t in_nanoseconds(uint64_t time) {
  if (time >= SDT_IN_NANOSECONDS) return time - SDT_IN_NANOSECONDS;
  return session.bulletin->nanoseconds + nanoseconds_in(time - session.bulletin->ticks);
}

HIT_INLINE uint64_t hit_nanoseconds_since(const struct hit* hit, uint64_t time) {
  if (UNLIKELY((hit->time | time) >= SDT_IN_NANOSECONDS)) {
    const int64_t elapsed = (int64_t)(in_nanoseconds(hit->time) - in_nanoseconds(time));
    return elapsed > 0 ? elapsed : 0;
  }
  return hit->time > time ? nanoseconds_in(hit->time - time) : 0;
}

HIT_INLINE struct memory_reader reader_of(const struct hit* hit) {
  return (struct memory_reader){&hit->on.writer->stack, hit->on.site,
                                hit_register(hit, HIT_STACK_POINTER), (uint32_t)hit_thread(hit)};
}

HIT_INLINE uint32_t hit_read(struct hit* hit, void* to, uint64_t address, uint64_t size,
                             uint32_t flags) {
  if (flags & HIT_SURELY_MAPPED) {
    hit_copy(to, (const void*)address, size);
    return HIT_READ;
  }
  const struct memory_reader reader = reader_of(hit);
  uint32_t state = HIT_UNREADABLE;
  return read_memory(&reader, to, address, size, &state) == size ? HIT_READ : state;
}

HIT_INLINE int hit_read_string(struct hit* hit, uint64_t address, uint32_t room) {
  const struct memory_reader reader = reader_of(hit);
  return read_until_nul(&reader, hit_area(hit, hit->area_used), address, room + 1);
}

HIT_INLINE void hit_take_snapshot(struct hit* hit) {
  struct hit_snapshot* snapshot = (struct hit_snapshot*)hit_area(hit, hit->area_used);
  hit_copy(snapshot->registers, hit->on.registers, sizeof snapshot->registers);
  snapshot->flags = hit->walk.flags;
  snapshot->image = session.image;
  const struct memory_reader reader = reader_of(hit);
  uint32_t state = 0;
  hit->area_used += sizeof *snapshot + read_memory(&reader, snapshot + 1, reader.stack_pointer,
                                                   hit_limits(hit)->stack_size, &state);
}

HIT_INLINE void hit_take_input(struct hit* hit, const struct hit_step* step) {}
HIT_INLINE int hit_has_returned(const struct hit* hit) { return hit->on.has_returned; }
HIT_INLINE int hit_join_goroutine(struct hit* hit, uint64_t goroutine) { return 0; }

HIT_INLINE uint64_t hit_unwind_word(const struct hit* hit, uint32_t index) {
  return session.unwind_words[index];
}

HIT_INLINE uint32_t hit_begin_walk(struct hit* hit) {
  const struct memory_reader reader = reader_of(hit);
  hit->on.window_start = reader.stack_pointer;
  hit->on.window = (const uint8_t*)reader.stack_pointer;
  hit->on.window_size = own_stack_above(&reader);
  return __atomic_load_n(&session.unwind_image, __ATOMIC_ACQUIRE);
}

// The stack of a coroutine or a signal handler is copied in pieces, to the area past the frames.
RARE static bool move_window(struct hit* hit, uint64_t address) {
  enum { PAST_FRAMES = 16 << 10 };
  const struct memory_reader reader = reader_of(hit);
  uint8_t* to = hit_area(hit, hit->area_used + PAST_FRAMES);
  uint32_t state = 0;
  // The saved registers lie below the return address, which is read first.
  hit->on.window_start = address - smaller(address - hit->walk.sp, 64);
  hit->on.window = to;
  hit->on.window_size = read_memory(&reader, to, hit->on.window_start, PAGE_BYTES, &state);
  return address - hit->on.window_start + 8 <= hit->on.window_size;
}

HIT_INLINE int hit_read_stack(struct hit* hit, uint64_t address, uint64_t* word) {
  const uint64_t offset = address - hit->on.window_start;
  if (UNLIKELY(offset >= hit->on.window_size || hit->on.window_size - offset < 8) &&
      !move_window(hit, address)) {
    return 0;
  }
  hit_copy(word, hit->on.window + (address - hit->on.window_start), 8);
  return 1;
}

// NOLINTEND(misc-unused-parameters)
#pragma GCC diagnostic pop

HIT_INLINE int hit_send(struct hit* hit, uint32_t kind) {
  struct writer* writer = hit->on.writer;
  const uint32_t size = hit_record_size(hit);
  if (UNLIKELY(hit->question + 1 == session.geometry.kept_question)) {
    if (!pen_has_room(&writer->pen, size) && !make_room_in_history(writer, size, hit->time))
      return 0;
    hit_write_record(hit, kind, writer->pen.cursor);
    advance_pen(&writer->pen, writer->pen.cursor + size);
    return 1;
  }
  if (UNLIKELY(!has_room(writer, size)) && !make_room(writer, size, hit->time)) return 0;
  hit_write_record(hit, kind, writer->cursor);
  publish(writer, writer->cursor + size);
  return 1;
}

HIT_INLINE int hit_send_found(struct hit* hit) {
  struct writer* writer = hit->on.writer;
  const uint32_t size = hit->found_size;
  if (!has_room(writer, size) && !make_room(writer, size, 0)) return 0;
  struct hit_record* record = (struct hit_record*)writer->cursor;
  hit_copy(record, hit_found(hit, 0), size);
  record->tag = hit_pack(HIT_RECORD_UNENDED, hit_low(record->tag));
  publish(writer, writer->cursor + size);
  return 1;
}

HIT_INLINE int hit_count_site(struct hit* hit) {
  if (hit->site >= session.geometry.counter_count) return 0;
  host_count(&hit->on.writer->counters[hit->site]);
  return 1;
}

// No fence lies between this store and the load: the tracer waits until the store must have come.
HIT_INLINE uint32_t enter_table(struct sdt_slot* slot, uint32_t question) {
  STORE(slot->turn, LOAD(slot->turn) | 1);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return __atomic_load_n(&session.shared->store.questions[question].generation, __ATOMIC_ACQUIRE);
}

HIT_INLINE void leave_table(struct sdt_slot* slot) {
  __atomic_store_n(&slot->turn, LOAD(slot->turn) + 1, __ATOMIC_RELEASE);
}

HIT_INLINE uint32_t hit_enter_table(struct hit* hit) {
  return enter_table(hit->on.writer->slot, hit->question);
}

HIT_INLINE void hit_leave_table(struct hit* hit) { leave_table(hit->on.writer->slot); }

HIT_INLINE void hit_note_own_cell(struct hit* hit, struct hit_cell* cell, uint32_t generation) {
  hit->on.own_cell = cell;
  hit->on.generation = generation;
}
