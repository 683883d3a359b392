// A hit in the making, and what the code that runs its program needs of the platform.
//
// That code is written once, and built for BPF, the agent and the host. Each of them defines
// `struct hit_context`, includes machine.h, and then defines the functions that are declared here.
#pragma once

#include "hit/program.h"
#include "hit/tables.h"
#include "hit/unwind_tables.h"

#define HIT_INLINE static inline __attribute__((always_inline))
#define HIT_UNLIKELY(condition) __builtin_expect((condition) != 0, 0)

enum { HIT_LOOP_ON, HIT_LOOP_DONE, HIT_MAX_TURNS = 1 << 23 };

#ifdef __bpf__
// The verifier checks a global function once, however it is reached, but then takes any pointer
// for one that may be null. Calls can be 8 deep, loops included, and the longest way is 7.
#define HIT_FUNCTION __attribute__((noinline))
#define HIT_RARE __attribute__((noinline))
#define HIT_CALLBACK static
#define HIT_NEED(condition) \
  if (!(condition)) return 0
#define HIT_LOOP(turns, callback, context) bpf_loop(turns, callback, (void*)(context), 0)
#define HIT_PIN(value) __asm__ volatile("" : "+r"(value))
#else
#define HIT_FUNCTION HIT_INLINE
#define HIT_RARE static __attribute__((noinline, unused))
#define HIT_CALLBACK HIT_INLINE
#define HIT_NEED(condition) (void)0
#define HIT_LOOP(turns, callback, context) \
  for (uint32_t turn = 0, end = (turns); turn < end && callback(turn, context) == 0;) ++turn
#define HIT_PIN(value) (void)0
#endif

enum hit_doubt {
  HIT_MET_UNREADABLE = 1,
  HIT_MET_CUT_STRING = 2,
  HIT_IS_CROWDED = 4,
  HIT_IS_UNJUDGED = 8,
  HIT_LOST_KEY_TEXTS = 16,  // they found no room on their way to the tracer
  HIT_WAS_NESTED = 32,      // other starts were open beside the one that was found
};

// A frame on the way up the stack, and the range of code that it is in.
struct hit_walk {
  uint64_t pc, sp, bp;
  uint64_t range_start, range_size, range_name;
  uint32_t range_table, image, frames, flags;
};

struct hit {
  struct hit_context on;
  uint64_t time;
  uint32_t site;
  uint32_t start_site;
  uint32_t area_used;
  uint32_t found_size;  // of the start that was found last
  uint8_t question, value_count, word_size, needs;
  uint32_t doubts;
  uint8_t tags[HIT_MAX_VALUES];
  uint64_t values[HIT_MAX_VALUES];
  struct hit_cell_key key;
  // Loops keep their state here, where the verifier does not try to follow it.
  uint64_t hash;
  uint32_t text_at, text_end, pattern_at, after_star, retry_at, verdict;
  struct hit_walk walk;
};

// `value`, or `limit` if that is less, in a register that the compiler will not work out anew.
HIT_INLINE uint64_t hit_at_most(uint64_t value, uint64_t limit) {
  HIT_PIN(value);
  if (value > limit) value = limit;
  HIT_PIN(value);
  return value;
}

HIT_INLINE uint32_t hit_slot(uint32_t value) {
  HIT_PIN(value);
  return value & (HIT_MAX_VALUES - 1);
}

HIT_INLINE void hit_set(struct hit* hit, uint32_t value, uint32_t tag, uint64_t word) {
  hit->tags[hit_slot(value)] = (uint8_t)tag;
  hit->values[hit_slot(value)] = word;
}

// ---- The run.

HIT_INLINE int hit_uses(enum hit_feature feature);
HIT_INLINE const volatile struct hit_limits* hit_limits(const struct hit* hit);
HIT_INLINE const struct hit_test* hit_test_at(const struct hit* hit, uint32_t index);
HIT_INLINE uint64_t hit_hash_seed(const struct hit* hit);
HIT_INLINE struct hit_question_state* hit_question_state(const struct hit* hit);
HIT_INLINE void hit_lose(const struct hit* hit, uint32_t question, enum hit_loss kind);

// ---- The target. What reads its memory gives a hit_state.

HIT_INLINE uint64_t hit_register(const struct hit* hit, uint32_t number);
// Gives 0 where the source does not see them.
HIT_INLINE int hit_read_vector(const struct hit* hit, uint32_t number, uint64_t* bits);
HIT_INLINE uint32_t hit_read_thread_name(const struct hit* hit, char name[HIT_NAME_SIZE]);
HIT_INLINE uint64_t hit_thread_pointer(const struct hit* hit);
HIT_INLINE uint64_t hit_thread(const struct hit* hit);  // pid << 32 | tid
HIT_INLINE int hit_is_in_other_namespace(const struct hit* hit);
HIT_INLINE uint64_t hit_nanoseconds_since(const struct hit* hit, uint64_t time);
HIT_INLINE uint32_t hit_read(struct hit* hit, void* to, uint64_t address, uint64_t size,
                             uint32_t flags);
// To the end of the area. Gives the length, room + 1 for any that is longer, or a negated state.
HIT_INLINE int hit_read_string(struct hit* hit, uint64_t address, uint32_t room);
HIT_INLINE void hit_take_snapshot(struct hit* hit);  // appends it to the area
HIT_INLINE void hit_take_input(struct hit* hit, const struct hit_step* step);
HIT_INLINE int hit_has_returned(const struct hit* hit);

// ---- Stacks.

HIT_INLINE uint32_t hit_begin_walk(struct hit* hit);  // gives the process's image, or 0
HIT_INLINE uint64_t hit_unwind_word(const struct hit* hit, uint32_t index);
HIT_INLINE int hit_read_stack(struct hit* hit, uint64_t address, uint64_t* word);
// Of the words that follow a record's header at the end of the area, and that hit->hash tells from
// all others. Gives a number for them, or 0.
HIT_INLINE uint64_t hit_keep_stack(struct hit* hit, uint32_t size);

// ---- The area, which holds what values point at. It goes on for a string past any offset.

HIT_INLINE uint8_t* hit_area(const struct hit* hit, uint64_t offset);
HIT_INLINE void hit_copy(void* to, const void* from, uint64_t size);
HIT_INLINE uint32_t hit_length(uint8_t* text, uint64_t size);  // up to a NUL

// ---- Actions. Each gives 0 where there is no room, or nothing to find.

HIT_INLINE int hit_send(struct hit* hit, uint32_t kind);
HIT_INLINE int hit_count_site(struct hit* hit);

HIT_INLINE int hit_join_goroutine(struct hit* hit, uint64_t goroutine);
HIT_INLINE struct hit_nest* hit_nest(struct hit* hit, uint32_t scope);
HIT_INLINE int hit_store_start(struct hit* hit, struct hit_place* place);
// Sets found_size, and leaves the start's record for hit_found().
HIT_INLINE int hit_take_start(struct hit* hit, struct hit_place* place);
HIT_INLINE int hit_look_at_start(struct hit* hit, struct hit_place* place);  // and leaves it open
// The same for starts that any thread of the process can take. They set the place's owner.
// The first gives 2 where it has taken a start of that place to make way.
HIT_INLINE int hit_store_matched(struct hit* hit, struct hit_place* place);
HIT_INLINE int hit_take_matched(struct hit* hit, struct hit_place* place);
HIT_INLINE uint8_t* hit_found(const struct hit* hit, uint64_t offset);
HIT_INLINE int hit_send_found(struct hit* hit);

// The tracer does not empty a table between these two. The first gives the generation.
HIT_INLINE uint32_t hit_enter_table(struct hit* hit);
HIT_INLINE void hit_leave_table(struct hit* hit);
// No other thread adds to this cell, for as long as the generation lasts.
HIT_INLINE void hit_note_own_cell(struct hit* hit, struct hit_cell* cell, uint32_t generation);
HIT_INLINE uint64_t hit_cell_owner(const struct hit* hit);  // 0 where threads share all cells
// Both are of hit->key. A head keeps the texts of its keys.
HIT_INLINE struct hit_cell* hit_find_cell(struct hit* hit, uint32_t generation, uint32_t keys);
HIT_INLINE int hit_insert_cell(struct hit* hit, uint32_t generation, uint32_t keys, int is_head);
