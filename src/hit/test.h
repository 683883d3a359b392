// The tests of a filter.
#pragma once

#include "hit/hit.h"

enum hit_verdict { HIT_UNDECIDED, HIT_MATCH, HIT_MISMATCH };

struct hit_matching {
  struct hit* hit;
  const struct hit_test* test;
};

HIT_INLINE long hit_conclude(struct hit* hit, int matches) {
  hit->verdict = matches ? HIT_MATCH : HIT_MISMATCH;
  return HIT_LOOP_DONE;
}

// One step of matching a pattern. Only the latest star is ever retried.
HIT_CALLBACK long hit_match_byte(uint32_t turn, const struct hit_matching* matching) {
  (void)turn;
  struct hit* hit = matching->hit;
  const struct hit_test* test = matching->test;
  const uint32_t op = test->kinds[HIT_TEXT].op;
  const int has_text = hit->text_at < hit->text_end;
  if (hit->pattern_at < test->pattern_size) {
    const uint8_t wanted = test->pattern[hit_at_most(hit->pattern_at, HIT_MAX_PATTERN - 1)];
    if (op == HIT_TEST_GLOB && wanted == '*') {
      hit->after_star = ++hit->pattern_at;
      hit->retry_at = hit->text_at;
      return hit->pattern_at == test->pattern_size ? hit_conclude(hit, 1) : HIT_LOOP_ON;
    }
    if (!has_text) return hit_conclude(hit, 0);
    const uint8_t* byte = hit_area(hit, hit->text_at);
    HIT_NEED(byte);
    if (wanted == *byte || (op == HIT_TEST_GLOB && wanted == '?')) {
      ++hit->pattern_at;
      ++hit->text_at;
      return HIT_LOOP_ON;
    }
  } else if (!has_text || op == HIT_TEST_PREFIX) {
    return hit_conclude(hit, 1);
  }
  if (hit->after_star == 0) return hit_conclude(hit, 0);
  hit->pattern_at = hit->after_star;
  hit->text_at = ++hit->retry_at;
  return HIT_LOOP_ON;
}

HIT_RARE int hit_text_matches(struct hit* hit, uint32_t index, uint32_t state, uint64_t word) {
  HIT_NEED(hit_uses(HIT_TEXT_TESTS) && hit);
  const struct hit_test* test = hit_test_at(hit, index);
  HIT_NEED(test);
  hit->text_at = hit_text_offset(word);
  hit->text_end = hit->text_at + hit_text_size(word);
  hit->pattern_at = hit->after_star = 0;
  hit->verdict = HIT_UNDECIDED;
  const struct hit_matching matching = {hit, test};
  HIT_LOOP(HIT_MAX_TURNS, hit_match_byte, &matching);
  // The longest strings and patterns need two rounds.
  if (hit_limits(hit)->string_size >= HIT_MAX_TURNS / HIT_MAX_PATTERN / 2 &&
      hit->verdict == HIT_UNDECIDED) {
    HIT_LOOP(HIT_MAX_TURNS, hit_match_byte, &matching);
  }
  if (state != HIT_CUT) return hit->verdict == HIT_MATCH;
  const uint32_t op = test->kinds[HIT_TEXT].op;
  const int wants_more = hit->pattern_at < test->pattern_size ||
                         (op == HIT_TEST_GLOB && hit->after_star != test->pattern_size);
  if (hit->text_at >= hit->text_end && wants_more) hit->doubts |= HIT_MET_CUT_STRING;
  return hit->verdict == HIT_MATCH && op != HIT_TEST_EQUAL;
}

// A test of a value that is absent or cannot be read is false, also when it is negated.
HIT_FUNCTION int hit_run_test(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_FILTERS) && hit && step);
  const struct hit_test* test = hit_test_at(hit, step->constant);
  HIT_NEED(test);
  const uint32_t tag = hit->tags[hit_slot(step->left)];
  const uint32_t kind = hit_at_most(hit_kind_of(tag), HIT_TEXT);
  const struct hit_condition* condition = &test->kinds[kind];
  if (HIT_UNLIKELY(hit_state_of(tag) == HIT_ABSENT || condition->op == HIT_TEST_MISFIT)) {
    return step->if_false;
  }
  if (HIT_UNLIKELY(!hit_was_read(tag))) {
    hit->doubts |= HIT_MET_UNREADABLE;
    return step->if_false;
  }
  if (HIT_UNLIKELY(tag & HIT_FOR_HOST)) {
    hit->doubts |= HIT_IS_UNJUDGED;
    return step->if_unknown;
  }
  uint64_t word = hit->values[hit_slot(step->left)];
  uint32_t holds = 0;
  if (condition->op == HIT_TEST_RANGE) {
    if (kind >= HIT_FLOAT) word = hit_float_order(word, kind);
    holds = word - condition->low <= condition->span;
  } else if (condition->op == HIT_TEST_ANY_BITS) {
    holds = (word & condition->low) != 0;
  } else if (kind == HIT_TEXT) {
    holds = hit_text_matches(hit, step->constant, hit_state_of(tag), word);
  }
  return holds != condition->negate ? step->if_true : step->if_false;
}
