// This code is built without vector registers, and calls nothing outside the agent, so entry.S has
// only the general registers to keep.
#include "hit.h"

#include <signal.h>

#include "fetch.h"
#include "orders.h"
#include "slots.h"

enum { HITS_BETWEEN_SEARCHES = 16384 };
#define NO_GENERATION UINT64_MAX

THREAD_LOCAL struct writer writers[LEVELS] = {
    {.generation = NO_GENERATION}, {.generation = NO_GENERATION}, {.generation = NO_GENERATION}};
THREAD_LOCAL uint32_t sharers;

__attribute__((always_inline)) static inline void record_hit(struct writer* writer,
                                                             const struct sdt_recipe* recipe,
                                                             const uint64_t* registers) {
  if (UNLIKELY(recipe->flags & SDT_RECIPE_COUNT)) {
    count_own(&writer->counters[recipe->site]);
    return;
  }
  if (UNLIKELY(!has_room(writer, recipe->max_size)) && !make_room(writer, recipe)) return;
  struct sdt_record* record = (struct sdt_record*)writer->cursor;
  uint64_t* out = (uint64_t*)(record + 1);
  record->time = recipe->flags & SDT_RECIPE_TIME ? read_clock() : 0;
  if (UNLIKELY((recipe->flags & SDT_RECIPE_PLAIN) == 0)) {
    out = fetch_all(recipe, registers, writer->tid, out);
  } else {
    const struct sdt_step* step = steps_of(recipe);
    for (unsigned left = recipe->step_count; left > 0; --left) *out++ = registers[step++->base];
  }
  record->tag = recipe->site;
  record->size = (uint8_t*)out - (uint8_t*)record;
  publish(writer, out);
}

// Thread-local storage that a child shares can tell neither of the two apart, nor keep anything for
// one of them. So each hit asks the kernel who it is, and finds that one's slot anew.
RARE static void record_sharers_hit(const struct sdt_recipe* recipe, const uint64_t* registers) {
  struct identity identity;
  if (!identify_sharer(&identity)) return count_trouble(SDT_TROUBLE_NO_IDENTITY);
  for (unsigned level = 0; level < LEVELS; ++level) {
    struct sdt_slot* slot = former_slot(&identity, level);
    if (!slot) slot = take_slot(&identity, level);
    if (!slot) return count_trouble(SDT_TROUBLE_NO_SLOT);
    if (__atomic_exchange_n(&slot->is_held, true, __ATOMIC_ACQUIRE)) continue;
    struct writer writer = {.tid = identity.tid};
    if (attach_writer(&writer, slot)) {
      record_hit(&writer, recipe, registers);
    } else {
      count_trouble(SDT_TROUBLE_NO_COUNTERS);
    }
    __atomic_store_n(&slot->is_held, false, __ATOMIC_RELEASE);
    return;
  }
  count_trouble(SDT_TROUBLE_TOO_NESTED);
}

static bool give_up_for_a_while(struct writer* writer, enum sdt_trouble trouble) {
  writer->hits_until_retry = HITS_BETWEEN_SEARCHES;
  writer->trouble = trouble;
  count_trouble(trouble);
  return false;
}

static bool claim_slot(struct writer* writer) {
  if (writer->hits_until_retry > 0) {
    --writer->hits_until_retry;
    count_trouble(writer->trouble);
    return false;
  }
  // After a vfork the slot is still the thread's own, and its open starts go on.
  if (writer->claimed_in != 0 && writer->claimed_in == LOAD(session.process->generation)) {
    attach_writer(writer, writer->slot);
    writer->generation = writer->claimed_in;
    return true;
  }
  struct identity identity;
  if (!identify_thread(&identity)) return give_up_for_a_while(writer, SDT_TROUBLE_NO_IDENTITY);
  struct sdt_slot* slot = take_slot(&identity, writer - writers);
  if (!slot) return give_up_for_a_while(writer, SDT_TROUBLE_NO_SLOT);
  if (!attach_writer(writer, slot)) return give_up_for_a_while(writer, SDT_TROUBLE_NO_COUNTERS);
  writer->tid = identity.tid;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  // Otherwise this is a child that shares the memory, and that libc did not make.
  if (identity.pid == LOAD(session.process->pid)) {
    writer->generation = writer->claimed_in = LOAD(session.process->generation);
  }
  return true;
}

// Whether the writer is to record the hit.
RARE static bool ready_writer(struct writer* writer, const struct sdt_recipe* recipe,
                              const uint64_t* registers) {
  if (LOAD(sharers) == 0) return claim_slot(writer);
  record_sharers_hit(recipe, registers);
  return false;
}

static bool is_on_signal_stack(void) {
  stack_t stack = {.ss_flags = SS_ONSTACK};
  SYSTEM_CALL(SYS_sigaltstack, 0, &stack);
  return (stack.ss_flags & SS_ONSTACK) != 0;
}

// A signal handler that interrupts a hit writes to a slot of its own. A hit that lay deeper in
// the stack than we are now was not interrupted but left for good, by a longjmp from a handler.
RARE static struct writer* spare_writer(const struct sdt_recipe* recipe,
                                        const uint64_t* registers) {
  if (LOAD(sharers) != 0) {
    record_sharers_hit(recipe, registers);
    return NULL;
  }
  for (struct writer* writer = writers; writer < writers + LEVELS; ++writer) {
    if (writer->busy_at == 0) return writer;
    if (writer->busy_at <= (uintptr_t)registers && !is_on_signal_stack()) {
      writer->generation = NO_GENERATION;  // its cursor may be half set; the slot's head never is
      writer->claimed_in = 0;
      return writer;
    }
  }
  count_trouble(SDT_TROUBLE_TOO_NESTED);
  return NULL;
}

void handle_hit(const struct sdt_recipe* recipe, const uint64_t* registers) {
  if (UNLIKELY(!tracer_is_alive())) {
    undo_patch(recipe);
    return;
  }
  struct writer* writer = writers;
  if (UNLIKELY(writer->busy_at != 0)) {
    writer = spare_writer(recipe, registers);
    if (!writer) return;
  }
  writer->busy_at = (uintptr_t)registers;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (!UNLIKELY(writer->generation != LOAD(session.process->generation)) ||
      ready_writer(writer, recipe, registers)) {
    record_hit(writer, recipe, registers);
  }
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  writer->busy_at = 0;
}
