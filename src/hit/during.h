// Scopes whose starts stay open while other hits read them.
#pragma once

#include "hit/scope.h"

struct hit_descent {
  struct hit* hit;
  const struct hit_step* step;
  struct hit_nest* nest;
};

HIT_INLINE struct hit_place hit_place_below_top(const struct hit_descent* descent, uint32_t count) {
  return (struct hit_place){
      .scope = descent->step->detail,
      .position = (descent->nest->top + HIT_MAX_NESTING - 1U - count) % HIT_MAX_NESTING};
}

// False if it was never stored.
HIT_INLINE int hit_drop_top(const struct hit_descent* descent) {
  struct hit_nest* nest = descent->nest;
  struct hit_place place = hit_place_below_top(descent, 0);
  nest->top = --nest->depth > 0 ? place.position : 0;
  return hit_take_start(descent->hit, &place);
}

// A call's return address is in the link register until the function saves it, which it must do
// before it calls another.
HIT_INLINE int hit_is_unlinked(struct hit* hit, uint64_t frame, uint64_t caller) {
  const uint64_t mask = hit_limits(hit)->code_address_mask & ((UINT64_C(1) << HIT_CALLER_BITS) - 1);
  const uint64_t saved_at = frame - 8 * (caller >> HIT_CALLER_BITS);
  const uint64_t top = hit_register(hit, HIT_STACK_POINTER);
  if (((hit_register(hit, HIT_LINK_REGISTER) ^ caller) & mask) == 0) return 0;
  if (saved_at == frame) return top >= frame;
  return top > saved_at || (hit_read(hit, &hit->hash, saved_at, 8, 0) == HIT_READ &&
                            ((hit->hash ^ caller) & mask) != 0);
}

// An exception or a longjmp passes no return. It leaves a frame that lies deeper than the stack, or
// whose return address has been overwritten.
HIT_FUNCTION int hit_is_found_over(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_DURING) && hit && step);
  const struct hit_found_value frame = hit_value_of_found(hit, step->constant);
  if (step->left == HIT_NO_VALUE || !hit_was_read(frame.tag)) return 0;
  const uint64_t depth = hit->values[hit_slot(step->left)];
  if (frame.word < depth) return frame.word + 1 == depth ? 1 : HIT_HAS_DROPPED;
  const struct hit_found_value caller = hit_value_of_found(hit, step->constant + 1);
  const uint64_t base = step->right != HIT_NO_VALUE ? hit->values[hit_slot(step->right)] : 0;
  if (!hit_was_read(caller.tag)) return 0;
  if (HIT_HAS_LINK_REGISTER) return hit_is_unlinked(hit, base + frame.word, caller.word);
  return hit_read(hit, &hit->hash, base + frame.word, 8, 0) == HIT_READ && hit->hash != caller.word;
}

HIT_CALLBACK long hit_peek_at_top(uint32_t turn, const struct hit_descent* descent) {
  struct hit* hit = descent->hit;
  struct hit_place place = hit_place_below_top(descent, 0);
  (void)turn;
  if (descent->nest->depth == 0 || !hit_look_at_start(hit, &place)) return HIT_LOOP_DONE;
  const int is_over = hit_is_found_over(hit, descent->step);
  hit->verdict = !is_over;
  if (!is_over) return HIT_LOOP_DONE;
  descent->nest->flags |= is_over & HIT_HAS_DROPPED;
  if (hit_drop_top(descent)) hit_abandon_found(hit, descent->nest);
  return HIT_LOOP_ON;
}

HIT_RARE int hit_peek(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_DURING) && hit && step);
  const struct hit_descent descent = {hit, step, hit_nest(hit, step->detail)};
  hit->verdict = 0;
  if (descent.nest) HIT_LOOP(HIT_MAX_NESTING, hit_peek_at_top, &descent);
  return hit->verdict ? 1 : step->if_false;
}

// Leaves in the verdict how many starts are to go.
HIT_CALLBACK long hit_seek_start(uint32_t turn, const struct hit_descent* descent) {
  struct hit* hit = descent->hit;
  struct hit_place place = hit_place_below_top(descent, turn);
  const uint32_t slot = hit_slot(descent->step->left);
  if (hit_look_at_start(hit, &place) && hit_value_of_found(hit, slot).word != hit->values[slot]) {
    return HIT_LOOP_ON;
  }
  hit->verdict = turn + 1;
  return HIT_LOOP_DONE;
}

HIT_CALLBACK long hit_drop_later_start(uint32_t turn, const struct hit_descent* descent) {
  if (hit_drop_top(descent) && turn + 1 < descent->hit->verdict) {
    descent->nest->flags |= HIT_HAS_DROPPED;
    hit_abandon_found(descent->hit, descent->nest);
  }
  return HIT_LOOP_ON;
}

HIT_RARE int hit_leave(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_DURING) && hit && step);
  const struct hit_descent descent = {hit, step, hit_nest(hit, step->detail)};
  if (!descent.nest) return 1;
  hit->verdict = 0;
  HIT_LOOP(descent.nest->depth, hit_seek_start, &descent);
  if (hit->verdict == 0 && (descent.nest->flags & HIT_HAS_DROPPED)) {
    hit_lose(hit, hit->question, HIT_LOST_OVERLAPPED);
  }
  HIT_LOOP(hit->verdict, hit_drop_later_start, &descent);
  return 1;
}
