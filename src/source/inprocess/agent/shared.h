// The memory that traced programs share with the tracer, and the records in it.
//
// Each thread owns a slot: a queue of records with one writer and one reader. The queue runs
// through the slot's own chunk and, while the reader lags, through chunks borrowed from a pool.
// So a quiet thread touches little memory, and a single busy one can use all of it.
#pragma once

#include <stdint.h>

enum {
  SDT_MAX_SLOTS = 4096,
  SDT_MAX_POOL = 2048,
  SDT_WINDOW_SIZE = 1 << 20,  // what an agent maps at a time; no chunk is larger
  SDT_MAX_WINDOWS = 2048,
  SDT_EXECS = 256,
  SDT_TRAILS = 128,
  SDT_COUNTERS = 2048,  // in each slot, for the sites with the lowest ids
  SDT_REGISTERS = 16,   // by DWARF number: ax dx cx bx si di bp sp r8 ... r15
  SDT_STACK_POINTER = 7,
};

// Told to each agent in private, so that nothing in the shared memory steers a write.
struct sdt_geometry {
  uint32_t slot_count;
  uint32_t pool_count;  // a multiple of 64. The pool's chunks come first, then those of the slots.
  uint32_t chunk_size;  // a power of two
  uint32_t use_tsc;     // times are ticks of the time-stamp counter, not CLOCK_MONOTONIC
  uint32_t counter_count;  // in each slot: SDT_COUNTERS, or 0 where no recipe counts
};

// A slot's head is 0 until its first record. No queue ever gets there: chunk 0 is never free.
// Two cache lines, since processors fetch them in pairs.
struct __attribute__((aligned(128))) sdt_slot {
  uint64_t head;     // past the last whole record, counted from the first chunk
  uint64_t dropped;  // hits that found no room
  uint64_t owner;    // pid << 32 | tid
  uint64_t pid_namespace;
  uint32_t level;        // 0, or how many interrupted hits lie below the owner's
  uint8_t is_announced;  // the queue has the owner's record
  uint8_t has_gap;       // hits have been dropped since the last record
  uint8_t is_held;       // by a hit of a thread that shares its thread-local storage
};

// What went wrong in any of the agents.
enum sdt_trouble {
  // Each of these four counts lost hits.
  SDT_TROUBLE_NO_SLOT,
  SDT_TROUBLE_NO_IDENTITY,
  SDT_TROUBLE_NO_COUNTERS,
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

// The header. The slots' counters follow it, and then the chunks.
struct __attribute__((aligned(4096))) sdt_shared {
  uint32_t slots_used;    // may run past the number of slots
  uint32_t next_suspect;  // where the search for a dead thread's slot goes on
  uint64_t exec_count;
  uint64_t fatal_calls;  // those of calls.h that have killed a process
  uint64_t troubles[SDT_TROUBLE_COUNT];
  uint64_t free_chunks[(SDT_MAX_POOL + SDT_MAX_SLOTS) / 64];  // a bit for each
  struct sdt_slot slots[SDT_MAX_SLOTS];
  struct sdt_trail trails[SDT_TRAILS];
  uint64_t exec_tickets[SDT_EXECS];
  struct sdt_exec execs[SDT_EXECS];
};

// A whole number of windows.
static inline uint64_t sdt_counter_bytes(const struct sdt_geometry* geometry) {
  return (uint64_t)geometry->slot_count * geometry->counter_count * sizeof(uint64_t);
}

static inline uint64_t sdt_chunk_bytes(const struct sdt_geometry* geometry) {
  return ((uint64_t)geometry->pool_count + geometry->slot_count) * geometry->chunk_size;
}

static inline uint64_t sdt_window_count(const struct sdt_geometry* geometry) {
  return (sdt_counter_bytes(geometry) + sdt_chunk_bytes(geometry) + SDT_WINDOW_SIZE - 1) /
         SDT_WINDOW_SIZE;
}

// A record is a whole number of 64-bit words. The first is this; the second is a time or, in a
// link, the number of the next chunk. What follows depends on the tag:
//   a site's id   a word for each step of its recipe; unless the recipe is plain, a word with a
//                 bit for each step that could not be read, and for each string its length and
//                 bytes; with a stack, the image, the registers, the address, and a length and
//                 bytes
//   owner         the new `owner`, `pid_namespace` and `level`
struct sdt_record {
  uint32_t tag;
  uint32_t size;  // in bytes, with this header
  uint64_t time;
};
// With this bit a time is of CLOCK_MONOTONIC, whatever the geometry says. The bit alone means that
// the thread could read no clock.
#define SDT_IN_NANOSECONDS (UINT64_C(1) << 63)
// In the word of steps that could not be read: a seccomp filter is why.
#define SDT_READS_FORBIDDEN (UINT64_C(1) << 63)
#define SDT_TAG_OWNER 0xffffff00U
#define SDT_TAG_LINK 0xffffff01U
#define SDT_TAG_LINK_AFTER_GAP 0xffffff02U  // hits were dropped here

// How to get one value: displacement + base + index * scale, then perhaps a load, of which
// `size` bytes from bit `shift` on count; then perhaps the string that it points at.
enum { SDT_NONE = 0xff };
enum {
  SDT_STEP_THREAD = 1,     // add the thread pointer
  SDT_STEP_NARROW = 2,     // the address has 32 bits
  SDT_STEP_MAPPED = 4,     // the load cannot fault
  SDT_STEP_TYPE_INFO = 8,  // the string's address is the second word at the value
  SDT_STEP_SIGNED = 16,    // extend it by its sign; a negative length is no length
};
struct sdt_step {
  uint64_t displacement;
  uint32_t string_limit;  // the most bytes to copy; 0 if it is no string
  uint8_t base;
  uint8_t index;
  uint8_t scale;
  uint8_t load_size;    // 0 for no load
  uint8_t length_step;  // SDT_NONE for a string that ends with a NUL
  uint8_t size;
  uint8_t shift;
  uint8_t flags;
};

// What to do at a hit of one site. It lies beside the site's stub, and its steps follow it.
enum {
  SDT_RECIPE_COUNT = 1,  // raise the site's counter, and write no record
  SDT_RECIPE_TIME = 2,
  SDT_RECIPE_PLAIN = 4,  // every step is just a register, and there is no stack
};
struct sdt_recipe {
  uint32_t site;
  uint32_t max_size;    // of its record
  uint32_t stack_size;  // the most bytes of the stack to copy
  uint8_t step_count;
  uint8_t flags;
  // For undoing the patch once the tracer has gone. An address is 0 where there is nothing to do.
  uint8_t byte_when_off;
  uint8_t byte_when_on;
  uint64_t patched_byte;
  uint64_t semaphore;
  // The module's constants: strings there can be read without asking the kernel.
  uint64_t constants_start;
  uint64_t constants_end;
  uint64_t address;  // of the marker
};

// The agent's bit in a semaphore; the kernel counts in the low ones.
#define SDT_AGENT_SEMAPHORE_BIT 0x1000

// The lease is a robust futex that the tracer holds, so the kernel clears these bits at its death.
#define SDT_LEASE_HOLDER 0x3fffffffU
