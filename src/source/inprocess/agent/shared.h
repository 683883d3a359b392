// The memory that traced programs share with the tracer, and the records in it.
//
// Each thread owns a slot: a queue of records with one writer and one reader. The queue runs
// through the slot's own chunk and, while the reader lags, through chunks borrowed from a pool.
// So a quiet thread touches little memory, and a single busy one can use all of it.
#pragma once

#include <stdint.h>

#include "hit/native/store.h"
#include "hit/ways.h"
#include "host_registers.h"

enum {
  SDT_MAX_SLOTS = 4096,
  SDT_MAX_POOL = 2048,
  SDT_WINDOW_SIZE = HIT_WINDOW,  // what an agent maps at a time; no chunk is larger
  SDT_MAX_WINDOWS = 4096,
  SDT_EXECS = 256,
  SDT_TRAILS = 128,
  SDT_MARKS = 8,
  SDT_COUNTERS = 2048,       // in each slot, for the sites with the lowest ids
  SDT_MOST_SITES = 1 << 20,  // that a budget or a brief record can tell apart
  SDT_HITS_PER_SAMPLE = 64,
};

// Told to each agent in private, so that nothing in the shared memory steers a write.
struct sdt_geometry {
  uint32_t slot_count;
  uint32_t pool_count;  // a multiple of 64. The pool's chunks come first, then those of the slots.
  uint32_t chunk_size;  // a power of two
  uint32_t use_tsc;     // times are ticks of the processor's counter, not CLOCK_MONOTONIC
  uint32_t counter_count;  // in each slot: SDT_COUNTERS, or 0 where no question counts sites
  uint32_t test_count;     // in the bulletin
  // What the questions will surely use, and so is mapped before a sandbox can prevent that.
  uint8_t uses_queues;
  uint8_t uses_heap;
  uint8_t uses_clock;
  uint8_t tells_of_names;
  uint32_t unwind_words;  // in the bulletin
  uint32_t block_size;    // of the history; a power of two
  uint32_t block_count;   // that it keeps, beside one for each slot
  uint8_t kept_question;  // whose records go to the history, plus 1; 0 for none
  uint8_t has_budget;
  uint32_t page_size;
  uint64_t used_tables;  // a bit for each question
  uint64_t hash_seed;
  uint64_t pid_namespace;  // the tracer's; 0 if it is not known
  struct hit_limits limits;
  struct hit_store_shape store;
};

// A slot's head is 0 until its first record. No queue ever gets there: chunk 0 is never free.
// Two cache lines, since processors fetch them in pairs.
struct __attribute__((aligned(128))) sdt_slot {
  uint64_t head;   // past the last whole record, counted from the first chunk
  uint64_t turn;   // odd while a hit is at a table. It only grows, so the tracer can wait out one.
  uint64_t owner;  // pid << 32 | tid
  uint64_t pid_namespace;
  hit_ref thread;         // its open starts
  hit_ref area;           // for the texts of the hit in hand
  uint32_t level;         // 0, or how many interrupted hits lie below the owner's
  uint8_t is_announced;   // the queue has the owner's record
  uint8_t has_gap;        // hits have been dropped since the last record
  uint8_t is_held;        // by a hit of a thread that shares its thread-local storage
  uint8_t is_in_history;  // its block has the owner's record
  uint8_t has_gap_in_history;
  uint32_t block;  // the one of the history that it holds, plus 1
  // Of question 0, that its owners have kept to themselves; see calls_in_hand.h.
  uint64_t open_calls;
  // That waypoints have left: a frame, plus HIT_WAY_LOOPS or HIT_WAY_JOINS.
  uint64_t marks[SDT_MARKS];
};

// The history is the latest records of one question, which nobody reads until a snapshot. A slot
// fills a block, and then takes the one that has lain longest. The records follow this header.
struct __attribute__((aligned(64))) sdt_block {
  uint64_t released;       // the number of takes by then, 0 if it is new, or SDT_BLOCK_HELD
  uint64_t take;           // 0 while it changes hands. A copy is whole if this has stayed the same.
  uint64_t begun;          // a time
  uint64_t previous_take;  // of the slot's block before it; 0 for none
  uint32_t previous;
  uint32_t used;  // bytes, with this header
};
#define SDT_BLOCK_HELD UINT64_MAX

// A hit with at most one value takes one word there, which no record begins with. From the lowest
// bit on: its site, its time since the last such hit, and its value less that one's plus half the
// range. A HIT_RECORD_BASE gives a time and a value to count from.
enum { SDT_BRIEF_SITE_BITS = 20, SDT_BRIEF_TIME_BITS = 23, SDT_BRIEF_VALUE_BITS = 20 };
#define SDT_BRIEF (UINT64_C(1) << 63)

// What some of the hits of a site have cost. The first is for all waypoints.
struct sdt_cost {
  uint64_t samples;
  uint64_t nanoseconds;
};

// What went wrong in any of the agents.
enum sdt_trouble {
  SDT_TROUBLE_NO_SLOT,
  SDT_TROUBLE_NO_IDENTITY,
  SDT_TROUBLE_NO_COUNTERS,
  SDT_TROUBLE_NO_CLOCK,
  SDT_TROUBLE_TOO_NESTED,
  SDT_TROUBLE_NO_ADDRESS_SPACE,
  SDT_TROUBLE_MISSED_LOADS,
  SDT_TROUBLE_LOADS_FORBIDDEN,
  SDT_TROUBLE_READS_FORBIDDEN,
  SDT_TROUBLE_LATE_START,
  SDT_TROUBLE_COUNT,
};

// A thread is inside one of calls.h: its pid << 32 | these flags | the call. Threads pick a trail
// by a hash, so one may wipe out another's.
enum {
  SDT_TRAIL_CALL = 0xff,
  SDT_TRAIL_IN_CALL = 0x100,
  SDT_TRAIL_FIRST = 0x200,  // the process has not made this call since its start-up
};
struct __attribute__((aligned(64))) sdt_trail {
  uint64_t word;
};

// An exec after which no agent has started yet; see execs.h.
enum sdt_exec_obstacle {
  SDT_EXEC_NO_OBSTACLE,
  SDT_EXEC_LACKS_BOTH,
  SDT_EXEC_LACKS_VARIABLE,
  SDT_EXEC_LACKS_PRELOAD,
  SDT_EXEC_UNSEEN_FILTER,
  SDT_EXEC_FORBIDDEN,
};
struct sdt_exec {
  uint32_t pid;  // this and the namespaces are 0 where unknown
  uint32_t obstacle;
  uint64_t pid_namespace;
  uint64_t net_namespace;
  char path[232];
};
// A ticket is 0 for a free note, this for one that is being written, and else never used again.
#define SDT_TICKET_CLAIMED UINT64_C(1)

// The header. The slots' counters follow it, then what the store's offsets refer to, and then the
// chunks, the blocks and the costs.
struct __attribute__((aligned(HOST_LARGEST_PAGE))) sdt_shared {
  uint32_t slots_used;    // may run past the number of slots
  uint32_t next_suspect;  // where the search for a dead thread's slot goes on
  uint64_t takes;         // of blocks
  uint64_t next_block;
  uint64_t exec_count;
  uint64_t incarnations;
  uint64_t fatal_calls;  // those of calls.h that have killed a process
  uint64_t troubles[SDT_TROUBLE_COUNT];
  uint64_t free_chunks[(SDT_MAX_POOL + SDT_MAX_SLOTS) / 64];  // a bit for each
  struct hit_store store;
  struct sdt_slot slots[SDT_MAX_SLOTS];
  struct sdt_trail trails[SDT_TRAILS];
  uint64_t exec_tickets[SDT_EXECS];
  struct sdt_exec execs[SDT_EXECS];
};

// A whole number of windows.
static inline uint64_t sdt_counter_bytes(const struct sdt_geometry* geometry) {
  return (uint64_t)geometry->slot_count * geometry->counter_count * sizeof(uint64_t);
}

static inline uint64_t sdt_chunks_at(const struct sdt_geometry* geometry) {
  return sdt_counter_bytes(geometry) + geometry->store.heap_end;
}

static inline uint64_t sdt_chunk_bytes(const struct sdt_geometry* geometry) {
  return ((uint64_t)geometry->pool_count + geometry->slot_count) * geometry->chunk_size;
}

static inline uint64_t sdt_in_windows(uint64_t bytes) { return bytes + -bytes % SDT_WINDOW_SIZE; }

static inline uint64_t sdt_blocks_at(const struct sdt_geometry* geometry) {
  return sdt_in_windows(sdt_chunks_at(geometry) + sdt_chunk_bytes(geometry));
}

// So many that one is always old enough to be taken.
static inline uint64_t sdt_blocks_for(const struct sdt_geometry* geometry, uint64_t slots) {
  return geometry->kept_question != 0 ? geometry->block_count + slots + 1 : 0;
}

static inline uint64_t sdt_costs_at(const struct sdt_geometry* geometry) {
  return sdt_blocks_at(geometry) +
         sdt_in_windows(sdt_blocks_for(geometry, geometry->slot_count) * geometry->block_size);
}

static inline uint64_t sdt_window_count(const struct sdt_geometry* geometry) {
  const uint64_t costs = geometry->has_budget ? SDT_MOST_SITES * sizeof(struct sdt_cost) : 0;
  return (sdt_costs_at(geometry) + costs) / SDT_WINDOW_SIZE;
}

// A queue holds records of these kinds, beside those of hits:
//   HIT_RECORD_OWNER           goes on with the slot's new `owner`, `pid_namespace` and `level`,
//                              and the thread's name
//   HIT_RECORD_LINK            has the number of the next chunk in place of a time
//   HIT_RECORD_LINK_AFTER_GAP  the same, where hits were dropped; in a block, only that

// With this bit a time is of CLOCK_MONOTONIC, whatever the geometry says. The bit alone means that
// the thread could read no clock.
#define SDT_IN_NANOSECONDS (UINT64_C(1) << 63)

// The commonest programs do not go through the general machine.
enum sdt_shortcut {
  SDT_NO_SHORTCUT,
  SDT_ONLY_COUNTS,      // and the site has a counter
  SDT_EMITS_REGISTERS,  // at most eight, in the order of their slots
  SDT_KEEPS_REGISTERS,  // the same, in the history
  SDT_KEEPS_BRIEFLY,
  SDT_ADDS_REGISTERS,  // the same for at most one key, and a measure that is an integer
  // For the calls that question 0 times.
  SDT_OPENS_CALL,  // it stores no value
  SDT_TIMES_CALL,  // it only adds the duration up
  SDT_ENDS_CALL,   // any other return
  SDT_WAYPOINT,    // no site, and it has no program
};

// The steps of SDT_ADDS_REGISTERS, in a form that takes no load to find.
struct sdt_adding {
  uint64_t key_mask;  // 0 where there is no key
  uint8_t key_register;
  uint8_t measure_register;
  uint8_t measure_size;  // 0 where there is no measure
  uint8_t measure_kind;
  uint8_t has_buckets;
};

// A site of one question. It lies beside its stub, and the steps of its program follow it.
struct sdt_site {
  uint32_t id;
  uint8_t shortcut;
  uint8_t is_chained;  // one of several stops of a hit, or one that may not fire; see ways.h
  // For undoing the patch once the tracer has gone. An address is 0 where there is nothing to do.
  uint64_t patched_unit;
  uint64_t semaphore;
  // The module's constants: strings there can be read without asking the kernel.
  uint64_t constants_start;
  uint64_t constants_end;
  uint64_t address;
  uint64_t tags;  // of its record, for SDT_EMITS_REGISTERS
  struct sdt_adding adding;
  uint32_t next;          // the distance to the next stop of this hit; 0 at the last
  uint32_t scope;         // of a timed call, as in hit_place
  uint32_t frame_offset;  // as in InFunction
  uint8_t ways;           // that a waypoint is on, or the one that a site heeds
  uint8_t stack_shift;    // 8 at a call that has pushed its return address already
  host_code_unit unit_when_off, unit_when_on;
};

// What agents can only read. The tests of all filters follow it, then the unwind tables, and
// with a budget a bit for each site that is turned off.
struct sdt_bulletin {
  uint32_t lease;
  uint32_t rest_of_lease[31];
  uint64_t tick_length;  // in nanoseconds, with 32 bits of fraction
  // One moment by both clocks.
  uint64_t ticks;
  uint64_t nanoseconds;
  uint64_t ignores_tail_calls;
};

static inline uint64_t sdt_unwind_words_at(const struct sdt_geometry* geometry) {
  return sizeof(struct sdt_bulletin) + geometry->test_count * sizeof(struct hit_test);
}

static inline uint64_t sdt_off_bits_at(const struct sdt_geometry* geometry) {
  return sdt_unwind_words_at(geometry) + geometry->unwind_words * sizeof(uint64_t);
}

static inline uint64_t sdt_bulletin_size(const struct sdt_geometry* geometry) {
  return sdt_off_bits_at(geometry) + (geometry->has_budget ? SDT_MOST_SITES / 8 : 0);
}

// The agent's bit in a semaphore; the kernel counts in the low ones.
#define SDT_AGENT_SEMAPHORE_BIT 0x1000

// The lease is a robust futex that the tracer holds, so the kernel clears these bits at its death.
#define SDT_LEASE_HOLDER 0x3fffffffU
