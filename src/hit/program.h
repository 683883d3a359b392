// A hit program: what to do at one site for one question. It is a list of steps, which fill
// numbered values and lead only forward.
#pragma once

#include <stdint.h>

#include "hit/record.h"
#include "host_registers.h"

enum {
  HIT_MAX_STEPS = 255,
  HIT_MAX_QUESTIONS = 48,
  HIT_MAX_SCOPES = 160,
  HIT_MAX_NESTING = 4096,
  HIT_MAX_PATTERN = 256,
  HIT_NO_VALUE = 0xff,
};

// Registers go by their DWARF numbers. The site's address follows the general ones, and then this.
enum { HIT_ZERO = HIT_SITE_ADDRESS + 1, HIT_REGISTERS };

// With a link register, a start has its return address in this many bits of a value. The rest say
// how many words below its frame that is saved; see InFunction.
enum { HIT_CALLER_BITS = 48 };

enum hit_op {
  // The first step. It is for question `detail`, `into` values are recorded, a word of the target
  // has `size` bytes, and `flags` are of enum hit_needs.
  HIT_OP_BEGIN,

  // Each of these sets the value `into`, of `kind`. A number is cut to `size` and extended. If a
  // load or a division fails, the value tells of the step's `shift`; see HIT_FAILED_STEP.
  HIT_OP_REGISTER,  // base >> shift
  // constant + left + base + index * scale, cut to sum_size. With HIT_LOADS that is an address, and
  // `detail` the encoding of what lies there.
  HIT_OP_READ,
  HIT_OP_OPERATE,   // left and right, by the operator `detail`
  HIT_OP_TEXT,      // at the address `left`; `right` is its length, `constant` its array's size
  HIT_OP_OF_TEXT,   // what the hit_text_work `detail` makes of `left`
  HIT_OP_BUILT_IN,  // `detail` says which
  HIT_OP_STACK,     // a number that stands for it, or else a snapshot for the host to unwind
  HIT_OP_INPUT,     // the value `constant` of a hit that the host has already

  // A start is at the place `left` of the group `constant` in the scope `detail`. With no `left`,
  // the scope's starts nest.
  HIT_OP_FIND,          // takes it out, or goes to `if_false`
  HIT_OP_FIND_MATCHED,  // the same among those of all threads of the process, by the value `left`
  // Finds the latest start and leaves it open, or goes to `if_false`. With a `left`, which is how
  // deep the stack is now, it first drops the calls that are over: a start has its frame in the
  // value `constant` and its return address in the next. Frames count from the value `right`.
  HIT_OP_PEEK,
  HIT_OP_LEAVE,        // drops the start that has the value `left` too, and all that came later
  HIT_OP_CHECK_FOUND,  // counts a loss of the kind `detail` unless it has the value `left` too
  HIT_OP_CARRY,        // if the found start has the value `left`, copies it and goes to `if_true`
  HIT_OP_KEEP_FOUND,   // its whole record, as a text

  // From here on, scopes are those of the goroutine `left`, and not of the thread.
  HIT_OP_JOIN_GOROUTINE,

  HIT_OP_TEST,     // the value `left`, by the test `constant`
  HIT_OP_REQUIRE,  // unless `left` was read, counts a loss `detail` and goes to `if_false`

  // A program ends with one of these.
  HIT_OP_END,
  HIT_OP_OPEN,  // stores the hit as a start
  HIT_OP_OPEN_MATCHED,
  HIT_OP_EMIT,  // as a record of the kind `detail`
  HIT_OP_COUNT,
  HIT_OP_ADD,  // to the row whose keys are the first `size` values; `left` is the measure
};

enum hit_needs {
  HIT_NEEDS_TIME = 1,
  HIT_NEEDS_AREA = 2,
  HIT_IS_START = 4,
  HIT_HAS_SCOPES = 8,
  HIT_NAMES_START = 16,    // the last value of its record is its start's site
  HIT_AWAITS_RETURN = 32,  // it is at a tail call, and runs once the callee has returned
};

enum hit_fetch_flags {
  HIT_LOADS = 1,
  HIT_FROM_SITE = 2,      // add the site's address
  HIT_FROM_THREAD = 4,    // add the thread pointer
  HIT_SURELY_MAPPED = 8,  // the load cannot fault
  HIT_IS_UNCUT = 16,      // an input to which the limit on strings does not apply
  HIT_IS_BOUNDED = 32,    // a text whose length is only the most that it can have
  HIT_IS_FOR_HOST = HIT_FOR_HOST,
};

enum hit_text_work {
  HIT_SAME_TEXT,
  HIT_TEXT_LENGTH,
  HIT_TEXT_HASH,
  HIT_TEXT_SHAPE,
  HIT_TEXT_OF_NUMBER,  // its eight bytes
  HIT_THREAD_NAME,     // needs no `left`
};

enum hit_built_in {
  HIT_PID,
  HIT_TID,
  HIT_THREAD,
  HIT_DURATION,
  HIT_NOWHERE,
  HIT_VECTOR,    // the low bytes of the vector register `base`
  HIT_RETURNED,  // unreadable where a tail call could not be followed to its return
};

enum hit_scope_flags {
  HIT_COUNTS_LOOSE_ENDS = 1,  // starts without an end, and ends without a start, are losses
  HIT_REPORTS_UNENDED = 2,
  HIT_IS_CONTEXT = 4,    // the start only lends values, and makes no pair
  HIT_HAS_DROPPED = 8,   // in a nest: a start was dropped that may yet get its end
  HIT_LEAVES_OPEN = 16,  // of HIT_OP_FIND
};

// Whatever the unwind tables say, the return address is in the link register.
enum hit_stack_flags { HIT_HAS_NO_FRAME = 1 };

enum hit_check_flags { HIT_ONLY_IF_NESTED = 1 };

enum hit_add_flags { HIT_ONLY_SUMS = 1 };

struct hit_step {
  uint64_t constant;
  uint8_t op, into, kind, size;
  uint8_t left, right, flags, detail;
  uint8_t base, index, scale, shift, sum_size;
  // How many steps to go on; 0 ends the program. A test that only the host can decide takes the
  // third, which leads past the filter.
  uint8_t if_true, if_false, if_unknown;
};

enum hit_test_op {
  HIT_TEST_MISFIT,  // it makes no sense for this kind of value, and is false
  HIT_TEST_NEVER,   // false, and so true when negated
  HIT_TEST_RANGE,   // value - low <= span, wrapping; a floating value by hit_float_order()
  HIT_TEST_ANY_BITS,
  HIT_TEST_EQUAL,
  HIT_TEST_PREFIX,
  HIT_TEST_GLOB,
};

struct hit_condition {
  uint64_t low, span;
  uint32_t op, negate;
};

// One comparison of a filter, for each kind of value: in a pair that depends on the start.
struct hit_test {
  struct hit_condition kinds[HIT_TEXT + 1];
  uint64_t pattern_size;
  uint8_t pattern[HIT_MAX_PATTERN];
};

// What a run does. The verifier drops the code of all else.
enum hit_feature {
  HIT_FILTERS = 1,
  HIT_TEXT_TESTS = 2,
  HIT_SCOPES = 4,
  HIT_TOTALS = 8,
  HIT_KEYS = 16,
  HIT_STACKS = 32,
  HIT_MATCHING = 64,
  HIT_DURING = 128,
  HIT_TAIL_CALLS = 256,
  HIT_GOROUTINES = 512,
  HIT_TEXT_WORK = 1024,
  HIT_EVERYTHING = 2047,
};

// The same for all programs of a run. The sizes are in bytes.
struct hit_limits {
  uint64_t code_address_mask;  // takes the signature off a return address
  uint32_t string_size;        // kept of one string
  uint32_t texts;              // of all strings of a hit
  uint32_t start_texts;        // the same, for a start
  uint32_t stack_size;         // kept of a stack
  uint32_t start_size;         // of a start's record
  uint32_t area_size;          // of all that a record's values point at
};

// A stack's snapshot is this, and then the bytes from the stack pointer up.
struct hit_snapshot {
  uint64_t registers[HIT_ZERO];
  uint64_t flags;  // of enum hit_stack_flags
  uint64_t image;  // the agent's name for its process's set of modules
};

// Turns the bits of a float or double into a signed number that sorts as they do.
static inline uint64_t hit_float_order(uint64_t bits, uint32_t kind) {
  const uint64_t sign = kind == HIT_FLOAT ? UINT64_C(1) << 31 : UINT64_C(1) << 63;
  const uint64_t magnitude = bits & (sign - 1);
  return (bits & sign) != 0 ? 0 - magnitude : magnitude;
}
