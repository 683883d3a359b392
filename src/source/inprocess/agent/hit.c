// This code is built without vector registers, and calls nothing outside the agent, so entry.S has
// only the general registers to keep.
#include "hit.h"

#include <signal.h>

#include "cell_cache.h"
#include "orders.h"
#include "platform.h"
#include "slots.h"

enum { HITS_BETWEEN_SEARCHES = 16384 };
#define NO_GENERATION UINT64_MAX

_Static_assert(__builtin_offsetof(struct sdt_site, address) == 40, "entry.S has this offset");

THREAD_LOCAL struct writer writers[LEVELS] = {
    {.generation = NO_GENERATION}, {.generation = NO_GENERATION}, {.generation = NO_GENERATION}};
THREAD_LOCAL uint32_t sharers;
// One for each writer. They are too large for the stack of a coroutine or a signal handler.
static THREAD_LOCAL struct hit hits[LEVELS];

static const struct hit_step* program_of(const struct sdt_site* site) {
  return (const struct hit_step*)(site + 1);
}

RARE static bool lose_hit(const struct sdt_site* site, enum sdt_trouble trouble) {
  const bool lacks_slot = trouble == SDT_TROUBLE_NO_SLOT || trouble == SDT_TROUBLE_NO_IDENTITY;
  const enum hit_loss kind = lacks_slot ? HIT_LOST_THREADS_FULL : HIT_LOST_EVENTS;
  __atomic_fetch_add(&session.shared->store.losses[program_of(site)->detail][0][kind], 1,
                     __ATOMIC_RELAXED);
  flag_trouble(trouble);
  return false;
}

RARE static bool find_area(struct hit* hit) {
  const uint32_t size =
      sizeof(struct hit_node) + session.geometry.limits.area_size + HIT_AREA_SLACK;
  hit_ref* ref = &hit->on.writer->slot->area;
  hit_ref fresh = 0;
  struct hit_node* node = hit_node_at(hit, LOAD(*ref), size);
  if (!node && (node = hit_allocate(hit, size, false, &fresh))) STORE(*ref, fresh);
  if (!node) hit_lose(hit, hit->question, HIT_LOST_EVENTS);
  hit->on.native.area = node ? (uint8_t*)(node + 1) : NULL;
  return node != NULL;
}

RARE static void give_up_pairs(struct hit* hit) {
  flag_trouble(SDT_TROUBLE_NO_CLOCK);
  hit_lose(hit, hit->question, HIT_LOST_UNREADABLE);
  hit_forget_starts(hit);
}

HIT_INLINE uint64_t time_of_hit(struct writer* writer, const struct sdt_site* site) {
  if (!site->shares_time || writer->time == 0) writer->time = read_clock();
  return writer->time;
}

__attribute__((noinline)) static void run_program(struct hit* hit, const struct sdt_site* site,
                                                  const uint64_t* registers) {
  const struct hit_step* first = program_of(site);
  hit->time = first->flags & HIT_NEEDS_TIME ? time_of_hit(hit->on.writer, site) : 0;
  hit->on.site = site;
  hit->on.registers = registers;
  hit_begin(hit, first, site->id);
  if (UNLIKELY(hit->time == SDT_IN_NANOSECONDS) && (first->flags & HIT_HAS_SCOPES)) {
    return give_up_pairs(hit);
  }
  if ((first->flags & HIT_NEEDS_AREA) && UNLIKELY(!hit->on.native.area) && !find_area(hit)) return;
  hit_run(hit, first);
}

HIT_INLINE void emit_registers(struct writer* writer, const struct sdt_site* site,
                               const uint64_t* registers) {
  const struct hit_step* step = program_of(site);
  const uint32_t count = step->into;
  uint64_t* out = (uint64_t*)writer->cursor;
  // The reader's processor had these lines last.
  __asm__("prefetchw 512(%0)" : : "r"(out));
  *out++ = site->id | (uint64_t)hit_pack(count, hit_texts_at(count)) << 32;
  *out++ = time_of_hit(writer, site);
  if (count > 0) *out++ = site->tags;
  for (const struct hit_step* last = step + count; step++ != last;) {
    *out++ = hit_extend(registers[step->base], step->size, step->kind);
  }
  publish(writer, out);
}

HIT_INLINE void add_registers(struct writer* writer, struct hit* hit, const struct sdt_site* site,
                              const uint64_t* registers) {
  struct cell_search search;
  if (add_to_cached_cell(writer, site, program_of(site), registers, &search)) return;
  hit->on.own_cell = NULL;
  run_program(hit, site, registers);
  if (hit->on.own_cell) remember_cell(&search, hit);
}

HIT_INLINE void record_hit(struct writer* writer, struct hit* hit, const struct sdt_site* site,
                           const uint64_t* registers) {
  if (site->shortcut == SDT_EMITS_REGISTERS && has_room(writer, hit_texts_at(8))) {
    emit_registers(writer, site, registers);
  } else if (site->shortcut == SDT_ADDS_REGISTERS && writer->cell_cache) {
    add_registers(writer, hit, site, registers);
  } else if (site->shortcut == SDT_ONLY_COUNTS) {
    count_own(&writer->counters[site->id]);
  } else {
    run_program(hit, site, registers);
  }
}

// With `is_new_owner`, the starts that the slot holds are another thread's, or from before an exec.
static bool take_over(struct writer* writer, struct hit* hit, struct sdt_slot* slot,
                      const struct identity* identity, bool is_new_owner) {
  if (!attach_writer(writer, slot)) return false;
  const uint64_t ours = session.geometry.pid_namespace;
  writer->thread = (uint64_t)identity->pid << 32 | identity->tid;
  writer->is_in_other_namespace = identity->pid_namespace != ours && identity->pid_namespace != 0;
  writer->time = 0;
  hit->on.writer = writer;
  hit->on.native.area = NULL;
  hit->on.native.thread = NULL;
  hit->on.native.thread_ref = &slot->thread;
  hit->on.native.owner = slot - session.shared->slots + 1;
  if (is_new_owner) hit_forget_starts(hit);
  if (is_new_owner && session.geometry.uses_clock) read_clock_with_care();
  return true;
}

// Thread-local storage that a child shares can tell neither of the two apart, nor keep anything for
// one of them. So each hit asks the kernel who it is, and finds that one's slot anew.
RARE static bool record_sharers_hit(const struct sdt_site* site, const uint64_t* registers) {
  struct identity identity;
  if (!identify_sharer(&identity)) return lose_hit(site, SDT_TROUBLE_NO_IDENTITY);
  for (unsigned level = 0; level < LEVELS; ++level) {
    struct sdt_slot* const former = former_slot(&identity, level);
    struct sdt_slot* slot = former ? former : take_slot(&identity, level);
    if (!slot) return lose_hit(site, SDT_TROUBLE_NO_SLOT);
    if (__atomic_exchange_n(&slot->is_held, true, __ATOMIC_ACQUIRE)) continue;
    struct writer writer;
    struct hit hit;
    if (take_over(&writer, &hit, slot, &identity, !former)) {
      run_program(&hit, site, registers);
    } else {
      lose_hit(site, SDT_TROUBLE_NO_COUNTERS);
    }
    __atomic_store_n(&slot->is_held, false, __ATOMIC_RELEASE);
    return false;
  }
  return lose_hit(site, SDT_TROUBLE_TOO_NESTED);
}

static bool give_up_for_a_while(struct writer* writer, const struct sdt_site* site,
                                enum sdt_trouble trouble) {
  writer->hits_until_retry = HITS_BETWEEN_SEARCHES;
  writer->trouble = trouble;
  return lose_hit(site, trouble);
}

RARE static bool claim_slot(struct writer* writer, const struct sdt_site* site) {
  if (writer->hits_until_retry > 0) {
    --writer->hits_until_retry;
    return lose_hit(site, writer->trouble);
  }
  // After a vfork the slot is still the thread's own, and its open starts go on.
  if (writer->claimed_in != 0 && writer->claimed_in == LOAD(session.process->generation)) {
    attach_writer(writer, writer->slot);
    writer->generation = writer->claimed_in;
    return true;
  }
  struct identity identity;
  if (!identify_thread(&identity)) {
    return give_up_for_a_while(writer, site, SDT_TROUBLE_NO_IDENTITY);
  }
  struct sdt_slot* slot = take_slot(&identity, writer - writers);
  if (!slot) return give_up_for_a_while(writer, site, SDT_TROUBLE_NO_SLOT);
  if (!take_over(writer, &hits[writer - writers], slot, &identity, true)) {
    return give_up_for_a_while(writer, site, SDT_TROUBLE_NO_COUNTERS);
  }
  writer->cell_cache = session.geometry.used_tables != 0
                           ? claim_cell_cache(hits[writer - writers].on.native.owner)
                           : NULL;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  // Otherwise this is a child that shares the memory, and that libc did not make.
  if (identity.pid == LOAD(session.process->pid)) {
    writer->generation = writer->claimed_in = LOAD(session.process->generation);
  }
  return true;
}

// Whether the writer is to record the hit.
RARE static bool ready_writer(struct writer* writer, const struct sdt_site* site,
                              const uint64_t* registers) {
  return LOAD(sharers) == 0 ? claim_slot(writer, site) : record_sharers_hit(site, registers);
}

static bool is_on_signal_stack(void) {
  stack_t stack = {.ss_flags = SS_ONSTACK};
  SYSTEM_CALL(SYS_sigaltstack, 0, &stack);
  return (stack.ss_flags & SS_ONSTACK) != 0;
}

// A signal handler that interrupts a hit writes to a slot of its own. A hit that lay deeper in
// the stack than we are now was not interrupted but left for good, by a longjmp from a handler.
RARE static struct writer* spare_writer(const struct sdt_site* site, const uint64_t* registers) {
  if (LOAD(sharers) != 0) {
    record_sharers_hit(site, registers);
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
  lose_hit(site, SDT_TROUBLE_TOO_NESTED);
  return NULL;
}

void handle_hit(const struct sdt_site* site, const uint64_t* registers) {
  if (UNLIKELY(!tracer_is_alive())) {
    undo_patch(site);
    return;
  }
  struct writer* writer = writers;
  struct hit* hit = hits;
  if (UNLIKELY(writer->busy_at != 0)) {
    writer = spare_writer(site, registers);
    if (!writer) return;
    hit = &hits[writer - writers];
  }
  writer->busy_at = (uintptr_t)registers;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (!UNLIKELY(writer->generation != LOAD(session.process->generation)) ||
      ready_writer(writer, site, registers)) {
    record_hit(writer, hit, site, registers);
  }
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  writer->busy_at = 0;
}
