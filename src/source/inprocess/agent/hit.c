// This code is built without vector registers, and calls nothing outside the agent, so entry.S has
// only the general registers to keep.
#include "hit.h"

#include <signal.h>

#include "cell_cache.h"
#include "orders.h"
#include "slots.h"
#include "threads.h"
#include "ways.h"

enum { HITS_BETWEEN_SEARCHES = 16384 };

_Static_assert(__builtin_offsetof(struct sdt_site, address) == 40, "entry.S has this offset");

RARE static bool lose_hit(const struct sdt_site* site, enum sdt_trouble trouble) {
  const bool lacks_slot = trouble == SDT_TROUBLE_NO_SLOT || trouble == SDT_TROUBLE_NO_IDENTITY;
  const enum hit_loss kind = lacks_slot ? HIT_LOST_THREADS_FULL : HIT_LOST_EVENTS;
  for (; site && site->shortcut != SDT_WAYPOINT; site = next_stop(site)) {
    __atomic_fetch_add(&session.shared->store.losses[program_of(site)->detail][0][kind], 1,
                       __ATOMIC_RELAXED);
  }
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
  if (!site->is_chained || writer->time == 0) writer->time = read_clock();
  return writer->time;
}

// With a `time` of 0, it reads the clock if it needs to.
__attribute__((noinline)) static void run_program(struct hit* hit, const struct sdt_site* site,
                                                  const uint64_t* registers, uint64_t time) {
  const struct hit_step* first = program_of(site);
  hit->time =
      time == 0 && (first->flags & HIT_NEEDS_TIME) ? time_of_hit(hit->on.writer, site) : time;
  hit->on.site = site;
  hit->on.registers = registers;
  hit_begin(hit, first, site->id);
  if (UNLIKELY(hit->time == SDT_IN_NANOSECONDS) && (first->flags & HIT_HAS_SCOPES)) {
    return give_up_pairs(hit);
  }
  if ((first->flags & HIT_NEEDS_AREA) && UNLIKELY(!hit->on.native.area) && !find_area(hit)) return;
  hit_run(hit, first);
}

// Returns the record's end.
HIT_INLINE uint64_t* write_registers(struct writer* writer, const struct sdt_site* site,
                                     const uint64_t* registers, uint8_t* to) {
  const struct hit_step* step = program_of(site);
  const uint32_t count = step->into;
  uint64_t* out = (uint64_t*)to;
  // The reader's processor had these lines last.
  host_prefetch_to_write(out + 64);
  *out++ = site->id | (uint64_t)hit_pack(count, hit_texts_at(count)) << 32;
  *out++ = time_of_hit(writer, site);
  if (count > 0) *out++ = site->tags;
  for (const struct hit_step* last = step + count; step++ != last;) {
    *out++ = hit_extend(registers[step->base] + step->constant, step->size, step->kind);
  }
  return out;
}

HIT_INLINE void keep_register(struct writer* writer, struct hit* hit, const struct sdt_site* site,
                              const uint64_t* registers) {
  const struct hit_step* step = program_of(site) + 1;
  const uint64_t value = step[-1].into != 0 ? hit_extend(registers[step->base] + step->constant,
                                                         step->size, step->kind)
                                            : writer->pen.value;
  if (!keep_briefly(writer, site->id, time_of_hit(writer, site), value))
    hit_lose(hit, step[-1].detail, HIT_LOST_EVENTS);
}

HIT_INLINE void add_registers(struct writer* writer, struct hit* hit, const struct sdt_site* site,
                              const uint64_t* registers) {
  const struct sdt_adding* adding = &site->adding;
  const bool has_measure = adding->measure_size != 0;
  uint64_t bits = 0;
  uint64_t bucket = 0;
  if (has_measure) {
    const uint64_t is_signed = adding->measure_kind == HIT_SIGNED;
    bits =
        hit_extend(registers[adding->measure_register], adding->measure_size, adding->measure_kind);
    if (adding->has_buckets) bucket = (uint16_t)hit_integer_bucket(bits, (int)is_signed);
    bits ^= is_signed << 63;
  }
  const struct cell_search search =
      search_for(writer, site, registers[adding->key_register] & adding->key_mask, bucket);
  if (add_to_cached_cell(writer, &search, program_of(site)->detail, has_measure, bits)) return;
  hit->on.own_cell = NULL;
  run_program(hit, site, registers, 0);
  if (hit->on.own_cell) remember_cell(&search, hit);
}

HIT_INLINE void open_call(struct writer* writer, struct hit* hit, const struct sdt_site* site,
                          const uint64_t* registers) {
  const uint64_t frame = frame_at(site, registers);
  struct calls_in_hand* calls = LOAD(session.reads_tsc) ? own_calls(writer) : NULL;
  struct timed_call* call = calls ? timed_call_in(calls, frame) : NULL;
  if (!UNLIKELY(!call || call->frame != 0)) {
    host_count(&writer->slot->open_calls);
  } else if (call && call->frame == frame && call->scope == site->scope) {
    hit_lose(hit, 0, HIT_LOST_UNENDED);
  } else {
    return run_program(hit, site, registers, 0);
  }
  *call = (struct timed_call){frame, time_of_hit(writer, site), site->id, site->scope};
}

// The start goes to the store, where the program looks for it.
RARE static void end_call_by_program(struct hit* hit, const struct sdt_site* site,
                                     const uint64_t* registers, struct timed_call call,
                                     uint64_t now) {
  const struct hit_step first = {.op = HIT_OP_BEGIN, .size = 8};
  const struct hit_step open = {.constant = call.scope >> 8,
                                .op = HIT_OP_OPEN,
                                .flags = HIT_COUNTS_LOOSE_ENDS,
                                .detail = (uint8_t)call.scope};
  hit_begin(hit, &first, call.site);
  hit->time = call.time;
  hit->values[0] = call.frame;
  hit_open(hit, &open);
  hit->on.own_cell = NULL;
  run_program(hit, site, registers, now);
  if (site->shortcut != SDT_TIMES_CALL || !hit->on.own_cell || !hit->on.writer->cell_cache) return;
  const struct cell_search search =
      search_for(hit->on.writer, site, call.site, (uint16_t)hit->key.shape);
  remember_cell(&search, hit);
}

HIT_INLINE void end_call(struct writer* writer, struct hit* hit, const struct sdt_site* site,
                         const uint64_t* registers) {
  const uint64_t now = time_of_hit(writer, site);
  const uint64_t frame = frame_at(site, registers);
  struct timed_call* entry = writer->calls ? timed_call_in(writer->calls, frame) : NULL;
  if (UNLIKELY(!entry || entry->frame != frame || entry->scope != site->scope)) {
    return run_program(hit, site, registers, now);
  }
  entry->frame = 0;
  --writer->slot->open_calls;
  if (site->shortcut == SDT_TIMES_CALL && writer->cell_cache && now < SDT_IN_NANOSECONDS) {
    const uint64_t duration = now > entry->time ? nanoseconds_in(now - entry->time) : 0;
    const uint64_t bucket = site->adding.has_buckets ? hit_integer_bucket(duration, false) : 0;
    const struct cell_search search = search_for(writer, site, entry->site, bucket);
    if (add_to_cached_cell(writer, &search, 0, true, duration)) return;
  }
  end_call_by_program(hit, site, registers,
                      (struct timed_call){frame, entry->time, entry->site, entry->scope}, now);
}

HIT_INLINE bool is_turned_off(const struct sdt_site* site) {
  return site->id < SDT_MOST_SITES && (LOAD(session.off_bits[site->id / 8]) >> site->id % 8 & 1);
}

HIT_INLINE void record_hit(struct writer* writer, struct hit* hit, const struct sdt_site* site,
                           const uint64_t* registers) {
  if (UNLIKELY(session.off_bits != NULL) && is_turned_off(site)) return;
  if (site->shortcut == SDT_EMITS_REGISTERS && has_room(writer, hit_texts_at(8))) {
    publish(writer, write_registers(writer, site, registers, writer->cursor));
  } else if (site->shortcut == SDT_KEEPS_BRIEFLY) {
    keep_register(writer, hit, site, registers);
  } else if (site->shortcut == SDT_OPENS_CALL) {
    open_call(writer, hit, site, registers);
  } else if (site->shortcut >= SDT_TIMES_CALL) {
    end_call(writer, hit, site, registers);
  } else if (site->shortcut == SDT_ADDS_REGISTERS && writer->cell_cache) {
    add_registers(writer, hit, site, registers);
  } else if (site->shortcut == SDT_KEEPS_REGISTERS && pen_has_room(&writer->pen, hit_texts_at(8))) {
    advance_pen(&writer->pen, write_registers(writer, site, registers, writer->pen.cursor));
  } else if (site->shortcut == SDT_ONLY_COUNTS) {
    host_count(&writer->counters[site->id]);
  } else {
    run_program(hit, site, registers, 0);
  }
}

// The hit has the callee's result, but stands where the jump was, as its stack shows.
static void resume_calls(struct writer* writer, struct hit* hit, struct waiting_calls* waiting,
                         uint64_t* registers) {
  for (; waiting->count > 0; --writer->calls->waiting_count) {
    for (const struct sdt_site* site = waiting->stops[--waiting->count]; site;
         site = next_stop(site)) {
      registers[HIT_SITE_ADDRESS] = site->address;
      registers[HIT_STACK_POINTER] = waiting->frame - site->frame_offset;
      if (awaits_return(site)) record_hit(writer, hit, site, registers);
    }
  }
}

__attribute__((noinline)) static void take_stops(struct writer* writer, struct hit* hit,
                                                 const struct sdt_site* site, uint64_t* registers) {
  const struct sdt_site* call = NULL;
  uint32_t taken = 0;  // a function has a site for each of its names
  writer->time = 0;
  registers[HIT_STACK_POINTER] += site->stack_shift;
  for (; site && site->shortcut != SDT_WAYPOINT; site = next_stop(site)) {
    if (site->ways && take_mark(writer->slot, frame_at(site, registers), site->ways)) {
      taken |= site->ways;
    }
    if (taken & site->ways) continue;
    registers[HIT_SITE_ADDRESS] = site->address;
    if (!awaits_return(site)) {
      record_hit(writer, hit, site, registers);
    } else if (!call) {
      call = site;
    }
  }
  if (!site) return;
  const uint64_t frame = frame_at(site, registers);
  if (site->ways & HIT_WAY_FRESH_CALL) take_mark(writer->slot, frame, HIT_WAY_JOINS);
  if (site->ways & HIT_WAY_JOINS) set_mark(writer->slot, frame, HIT_WAY_JOINS);
  if (site->ways & HIT_WAY_LOOPS)
    set_mark(writer->slot, registers[HIT_STACK_POINTER], HIT_WAY_LOOPS);
  uint32_t ways = site->ways;
  if ((ways & HIT_WAY_JUMPS) && LOAD(session.bulletin->ignores_tail_calls))
    ways = (ways & ~(uint32_t)HIT_WAY_JUMPS) | HIT_WAY_ESCAPES;
  struct waiting_calls* ending = pass_waypoint(writer, hit, ways, frame, call);
  hit->on.has_returned = site->ways & HIT_WAY_RETURNS;
  if (ending) resume_calls(writer, hit, ending, registers);
}

// With `is_new_owner`, the starts that the slot holds are another thread's, or from before an exec.
static bool take_over(struct writer* writer, struct hit* hit, struct sdt_slot* slot,
                      const struct identity* identity, bool is_new_owner) {
  if (!attach_writer(writer, slot)) return false;
  const uint64_t ours = session.geometry.pid_namespace;
  writer->thread = (uint64_t)identity->pid << 32 | identity->tid;
  writer->is_in_other_namespace = identity->pid_namespace != ours && identity->pid_namespace != 0;
  writer->calls = *calls_of(writer);
  hit->on.writer = writer;
  hit->on.native.area = NULL;
  hit->on.native.thread = NULL;
  hit->on.native.thread_ref = &slot->thread;
  hit->on.native.owner = slot - session.shared->slots + 1;
  if (is_new_owner) hit_forget_starts(hit);
  if (is_new_owner) forget_calls(writer);
  if (is_new_owner && session.geometry.uses_clock) read_clock_with_care();
  return true;
}

// Thread-local storage that a child shares can tell neither of the two apart, nor keep anything for
// one of them. So each hit asks the kernel who it is, and finds that one's slot anew.
RARE static bool record_sharers_hit(const struct sdt_site* site, uint64_t* registers) {
  struct identity identity;
  if (!identify_sharer(&identity)) return lose_hit(site, SDT_TROUBLE_NO_IDENTITY);
  for (unsigned level = 0; level < LEVELS; ++level) {
    struct sdt_slot* const former = former_slot(&identity, level);
    struct sdt_slot* slot = former ? former : take_slot(&identity, level);
    if (!slot) return lose_hit(site, SDT_TROUBLE_NO_SLOT);
    if (__atomic_exchange_n(&slot->is_held, true, __ATOMIC_ACQUIRE)) continue;
    struct writer writer = {0};
    struct hit hit;
    if (take_over(&writer, &hit, slot, &identity, !former)) {
      take_stops(&writer, &hit, site, registers);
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

RARE static bool claim_slot(struct thread* thread, struct writer* writer,
                            const struct sdt_site* site) {
  const unsigned level = writer - thread->writers;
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
  struct sdt_slot* slot = take_slot(&identity, level);
  if (!slot) return give_up_for_a_while(writer, site, SDT_TROUBLE_NO_SLOT);
  if (!take_over(writer, &thread->hits[level], slot, &identity, true)) {
    return give_up_for_a_while(writer, site, SDT_TROUBLE_NO_COUNTERS);
  }
  writer->cell_cache = session.geometry.used_tables != 0
                           ? claim_cell_cache(thread->hits[level].on.native.owner)
                           : NULL;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  // Otherwise this is a child that shares the memory, and that libc did not make.
  if (identity.pid == LOAD(session.process->pid)) {
    writer->generation = writer->claimed_in = LOAD(session.process->generation);
  }
  return true;
}

// Whether the writer is to record the hit.
RARE static bool ready_writer(struct thread* thread, struct writer* writer,
                              const struct sdt_site* site, uint64_t* registers) {
  return LOAD(thread->sharers) == 0 ? claim_slot(thread, writer, site)
                                    : record_sharers_hit(site, registers);
}

static bool is_on_signal_stack(void) {
  stack_t stack = {.ss_flags = SS_ONSTACK};
  SYSTEM_CALL(SYS_sigaltstack, 0, &stack);
  return (stack.ss_flags & SS_ONSTACK) != 0;
}

// A signal handler that interrupts a hit writes to a slot of its own. A hit that lay deeper in
// the stack than we are now was not interrupted but left for good, by a longjmp from a handler.
RARE static struct writer* spare_writer(struct thread* thread, const struct sdt_site* site,
                                        uint64_t* registers) {
  if (!thread || LOAD(thread->sharers) != 0) {
    record_sharers_hit(site, registers);
    return NULL;
  }
  for (struct writer* writer = thread->writers; writer < thread->writers + LEVELS; ++writer) {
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

// A budget goes by what some of the hits take. They are chosen by chance, or a loop might hide one.
RARE static void take_stops_as_sample(struct writer* writer, struct hit* hit,
                                      const struct sdt_site* site, uint64_t* registers) {
  enum { LONGEST_SAMPLE = 8000 };  // the thread has been preempted, or has had a page fault
  const bool is_due = writer->hits_until_sample != 0 && session.off_bits;
  const bool is_timed = is_due && LOAD(session.reads_tsc);
  const uint64_t start = is_timed ? host_ticks() : 0;
  take_stops(writer, hit, site, registers);
  const uint64_t ticks = is_timed ? host_ticks() - start : 0;
  writer->hits_until_sample =
      !session.off_bits
          ? UINT32_MAX
          : SDT_HITS_PER_SAMPLE / 2 + hit_mix(start + site->id) % (SDT_HITS_PER_SAMPLE + 1);
  const uint64_t index = site->shortcut != SDT_WAYPOINT ? site->id + 1 : 0;
  if (!is_due || index >= SDT_MOST_SITES) return;
  struct sdt_cost* cost =
      (struct sdt_cost*)shared_byte(sdt_costs_at(&session.geometry) + index * sizeof *cost);
  if (!cost) return;
  __atomic_fetch_add(&cost->samples, 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&cost->nanoseconds, smaller(nanoseconds_in(ticks), LONGEST_SAMPLE),
                     __ATOMIC_RELAXED);
}

void handle_hit(const struct sdt_site* site, uint64_t* registers) {
  if (UNLIKELY(!tracer_is_alive())) {
    for (; site; site = next_stop(site)) undo_patch(site);
    return;
  }
  struct thread* thread = current_thread();
  struct writer* writer = (struct writer*)((uintptr_t)thread + offsetof(struct thread, writers));
  if (UNLIKELY(!thread || writer->busy_at != 0)) {
    writer = spare_writer(thread, site, registers);
    if (!writer) return;
  }
  struct hit* hit =
      writer == thread->writers ? thread->hits : &thread->hits[writer - thread->writers];
  writer->busy_at = (uintptr_t)registers;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (!UNLIKELY(writer->generation != LOAD(session.process->generation)) ||
      ready_writer(thread, writer, site, registers)) {
    if (UNLIKELY(writer->hits_until_sample <= 1)) {
      take_stops_as_sample(writer, hit, site, registers);
    } else {
      --writer->hits_until_sample;
      site->is_chained ? take_stops(writer, hit, site, registers)
                       : record_hit(writer, hit, site, registers);
    }
  }
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  writer->busy_at = 0;
}

void unmap_hit_memory(void) { unmap_calls(); }
