// The tables by which a hit walks its own stack. The tracer writes them, as one array of words.
//
// An *image* is the code of one process: a count, and then for each range of code, by address,
//   its start; its size << 32 | its table; the name of its first byte.
// A frame's *name* is a module's number << HIT_MODULE_SHIFT | the address in that module.
// A *table* has a word for each block of its range: how many rows concern it << 32 | the first.
// A *row* is an offset in the range << 32 | the rule that holds from there on.
#pragma once

#include <stdint.h>

#include "host_registers.h"

enum {
  HIT_RANGE_WORDS = 3,
  HIT_MODULE_SHIFT = 40,
  HIT_BLOCK_BITS = 8,
  HIT_MAX_FRAMES = 1024,
  HIT_MAX_STACKS = 1 << 18,  // distinct ones; the others are taken as snapshots
};

// From the lowest bit on, a rule has: its kind; how many words below the return address the frame
// pointer is saved, or 0 if it is not; how many words lie between the return address and the
// caller's stack pointer, or HIT_STILL_LINKED; and how many words above its base that is.
enum hit_rule_kind { HIT_NEEDS_SNAPSHOT, HIT_ABOVE_SP, HIT_ABOVE_BP, HIT_OUTERMOST };
enum {
  HIT_SAVED_BP_SHIFT = 2,
  HIT_MOST_SAVED_BP = HIT_HAS_LINK_REGISTER ? 7 : 255,
  HIT_RETURN_SHIFT = HIT_HAS_LINK_REGISTER ? 5 : 10,
  HIT_FRAME_SIZE_SHIFT = HIT_HAS_LINK_REGISTER ? 18 : 10,
  HIT_STILL_LINKED = (1 << (HIT_FRAME_SIZE_SHIFT - HIT_RETURN_SHIFT)) - 1,
};

// A stack is one of these words, and then the names of its frames, innermost first.
enum hit_stack_end { HIT_STACK_IS_WHOLE = 1, HIT_STACK_IS_CUT };
