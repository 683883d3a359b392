// A hit's call stack. It is walked at the hit, and kept once, wherever the tables have its frames.
#pragma once

#include "hit/hash.h"
#include "hit/hit.h"

enum { HIT_LONGEST_SEARCH = 13 };

// The last of `count` entries whose first word, shifted, is at most `value`; else the first.
HIT_INLINE uint32_t hit_search(const struct hit* hit, uint32_t first, uint32_t count,
                               uint32_t stride, uint32_t shift, uint64_t value) {
  for (int turn = 0; turn < HIT_LONGEST_SEARCH && count > 1; ++turn) {
    const uint32_t half = count / 2;
    if (hit_unwind_word(hit, first + half * stride) >> shift <= value) first += half * stride;
    count -= half;
  }
  return first;
}

HIT_RARE int hit_find_range(struct hit* hit, uint64_t address) {
  HIT_NEED(hit_uses(HIT_STACKS) && hit);
  struct hit_walk* walk = &hit->walk;
  const uint32_t at = hit_search(hit, walk->image + 1, hit_unwind_word(hit, walk->image),
                                 HIT_RANGE_WORDS, 0, address);
  const uint64_t extent = hit_unwind_word(hit, at + 1);
  walk->range_start = hit_unwind_word(hit, at);
  walk->range_size = extent >> 32;
  walk->range_table = extent;
  walk->range_name = hit_unwind_word(hit, at + 2);
  return address - walk->range_start < walk->range_size;
}

HIT_FUNCTION int hit_rule_at(const struct hit* hit, uint32_t offset) {
  HIT_NEED(hit_uses(HIT_STACKS) && hit);
  const uint64_t block = hit_unwind_word(hit, hit->walk.range_table + (offset >> HIT_BLOCK_BITS));
  return (int)hit_unwind_word(hit, hit_search(hit, block, block >> 32, 1, 32, offset));
}

HIT_INLINE uint64_t* hit_stack_word(const struct hit* hit, uint32_t index) {
  return (uint64_t*)hit_area(hit, hit->area_used + sizeof(struct hit_record) + 8 * index);
}

HIT_INLINE long hit_end_walk(struct hit* hit, uint32_t end) {
  hit->verdict = end;
  return HIT_LOOP_DONE;
}

// A return address may lie past its function, so the rule is that of the call before it.
HIT_CALLBACK long hit_walk_frame(uint32_t turn, struct hit* const* context) {
  struct hit* hit = *context;
  struct hit_walk* walk = &hit->walk;
  const uint64_t address = walk->pc - (walk->frames > 0);
  (void)turn;
  if (address - walk->range_start >= walk->range_size && !hit_find_range(hit, address)) {
    return hit_end_walk(hit, 0);
  }
  const int has_no_frame =
      HIT_HAS_LINK_REGISTER && walk->frames == 0 && (walk->flags & HIT_HAS_NO_FRAME);
  const uint32_t rule = has_no_frame ? HIT_ABOVE_SP | HIT_STILL_LINKED << HIT_RETURN_SHIFT
                                     : hit_rule_at(hit, address - walk->range_start);
  const uint32_t kind = rule & 3;
  uint64_t* name = hit_stack_word(hit, ++walk->frames);
  if (!name || kind == HIT_NEEDS_SNAPSHOT) return hit_end_walk(hit, 0);
  *name = walk->range_name + (walk->pc - walk->range_start);
  hit->hash = hit_mix(hit->hash ^ *name);
  if (kind == HIT_OUTERMOST) return hit_end_walk(hit, HIT_STACK_IS_WHOLE);

  const uint64_t top =
      (kind == HIT_ABOVE_BP ? walk->bp : walk->sp) + 8 * (uint64_t)(rule >> HIT_FRAME_SIZE_SHIFT);
  const uint64_t above_return = rule >> HIT_RETURN_SHIFT & HIT_STILL_LINKED;
  const uint64_t saved_pc = top - 8 * (1 + above_return);
  const uint64_t saved_bp =
      saved_pc - 8 * (uint64_t)(rule >> HIT_SAVED_BP_SHIFT & HIT_MOST_SAVED_BP);
  if (HIT_HAS_LINK_REGISTER && above_return == HIT_STILL_LINKED) {
    if (walk->frames > 1) return HIT_LOOP_DONE;
    walk->pc = hit_register(hit, HIT_LINK_REGISTER);
  } else if (top <= walk->sp || !hit_read_stack(hit, saved_pc, &walk->pc)) {
    return HIT_LOOP_DONE;
  }
  // In an epilogue, a register that has been popped already still has its rule.
  if (saved_bp != saved_pc && saved_bp >= walk->sp && !hit_read_stack(hit, saved_bp, &walk->bp)) {
    return HIT_LOOP_DONE;
  }
  if (HIT_HAS_LINK_REGISTER) walk->pc &= hit_limits(hit)->code_address_mask;
  walk->sp = top;
  return walk->pc == 0 ? hit_end_walk(hit, HIT_STACK_IS_WHOLE) : HIT_LOOP_ON;
}

// Gives the stack's number, or 0.
HIT_INLINE uint64_t hit_walk_stack(struct hit* hit) {
  struct hit_walk* walk = &hit->walk;
  walk->image = hit_begin_walk(hit);
  if (walk->image == 0) return 0;
  walk->pc = hit_register(hit, HIT_SITE_ADDRESS);
  walk->sp = hit_register(hit, HIT_STACK_POINTER);
  walk->bp = hit_register(hit, HIT_FRAME_POINTER);
  walk->range_size = walk->frames = 0;
  hit->hash = hit_hash_seed(hit);
  hit->verdict = HIT_STACK_IS_CUT;
  HIT_LOOP(HIT_MAX_FRAMES, hit_walk_frame, &hit);
  uint64_t* end = hit_stack_word(hit, 0);
  if (!end || hit->verdict == 0) return 0;
  *end = hit->verdict;
  hit->hash = hit_mix(hit->hash + hit->verdict) | 1;
  return hit_keep_stack(hit, 8 * (1 + hit_at_most(walk->frames, HIT_MAX_FRAMES)));
}

HIT_RARE int hit_fetch_stack(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_STACKS) && hit && step);
  const uint32_t offset = hit->area_used = hit_whole_words(hit->area_used);
  hit->walk.flags = step->flags;
  const uint64_t number = hit_walk_stack(hit);
  if (number != 0) {
    hit_set(hit, step->into, HIT_READ, number);
    return 1;
  }
  hit_take_snapshot(hit);
  hit_set(hit, step->into, hit_tag(HIT_READ, HIT_TEXT) | HIT_FOR_HOST,
          hit_text_word(offset, hit->area_used - offset));
  return 1;
}
