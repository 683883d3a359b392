// What happens at a hit. This code is built without vector registers, and calls nothing outside
// the agent, so entry.S has only the general registers to keep.
#include <signal.h>

#include "fetch.h"
#include "orders.h"
#include "rings.h"

#define UNLIKELY(condition) __builtin_expect(condition, 0)

static bool is_on_signal_stack(void) {
  stack_t stack = {.ss_flags = SS_ONSTACK};
  SYSTEM_CALL(SYS_sigaltstack, 0, &stack);
  return (stack.ss_flags & SS_ONSTACK) != 0;
}

// A signal handler that interrupts a hit writes to a slot of its own. A hit that lay deeper in
// the stack than we are now was not interrupted but left for good, by a longjmp from a handler.
__attribute__((noinline, cold)) static struct writer* spare_writer(uintptr_t stack_pointer) {
  for (struct writer* writer = writers; writer < writers + LEVELS; ++writer) {
    if (writer->busy_at == 0) return writer;
    if (writer->busy_at <= stack_pointer && !is_on_signal_stack()) {
      writer->generation = UINT64_MAX;  // its cursor may be half set; the slot's head never is
      return writer;
    }
  }
  count_shared(&session.shared->slotless);
  return NULL;
}

static inline void record_hit(struct writer* writer, const struct sdt_recipe* recipe,
                              const uint64_t* registers) {
  if (UNLIKELY(recipe->flags & SDT_RECIPE_COUNT)) {
    count_own(&writer->counters[recipe->site]);
    return;
  }
  if (UNLIKELY(writer->cursor + recipe->max_size > writer->limit) && !take_chunk(writer)) return;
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

void handle_hit(const struct sdt_recipe* recipe, const uint64_t* registers) {
  if (UNLIKELY(!tracer_is_alive())) {
    undo_patch(recipe);
    return;
  }
  struct writer* writer = writers;
  if (UNLIKELY(writer->busy_at != 0)) {
    writer = spare_writer((uintptr_t)registers);
    if (!writer) return;
  }
  writer->busy_at = (uintptr_t)registers;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (!UNLIKELY(writer->generation != session.process->generation) ||
      claim_slot(writer, writer - writers)) {
    record_hit(writer, recipe, registers);
  }
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  writer->busy_at = 0;
}
