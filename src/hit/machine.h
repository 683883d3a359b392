// Runs a hit program: hit_begin(), then hit_perform() until it gives 0, then hit_finish().
#pragma once

#include "hit/during.h"
#include "hit/fetch.h"
#include "hit/hit.h"
#include "hit/scope.h"
#include "hit/stack.h"
#include "hit/test.h"
#include "hit/text_work.h"
#include "hit/totals.h"

HIT_INLINE uint32_t hit_record_size(const struct hit* hit) {
  return hit_texts_at(hit->value_count) + hit_whole_words(hit->area_used);
}

HIT_INLINE struct hit_record hit_header(const struct hit* hit, uint32_t kind) {
  return (struct hit_record){hit_pack(kind, hit->site),
                             hit_pack(hit->value_count, hit_record_size(hit)), hit->time};
}

HIT_INLINE void hit_begin(struct hit* hit, const struct hit_step* first, uint32_t site) {
  hit->site = site;
  hit->start_site = hit->area_used = hit->doubts = 0;
  hit->question = first->detail;
  hit->value_count = first->into;
  hit->word_size = first->size;
  hit->needs = first->flags;
  uint64_t* tags = (uint64_t*)hit->tags;
  tags[0] = 0;
  if (HIT_UNLIKELY(first->into > 8)) {
    tags[1] = tags[2] = tags[3] = tags[4] = tags[5] = tags[6] = tags[7] = 0;
  }
}

HIT_INLINE int hit_emit(struct hit* hit, uint32_t kind) {
  if (kind == HIT_RECORD_UNJUDGED) hit->doubts |= HIT_IS_UNJUDGED;
  if (hit->doubts & HIT_IS_UNJUDGED) kind = HIT_RECORD_UNJUDGED;
  if (hit->needs & HIT_NAMES_START) hit_set(hit, hit->value_count - 1, HIT_READ, hit->start_site);
  if (HIT_UNLIKELY(!hit_send(hit, kind))) hit_lose(hit, hit->question, HIT_LOST_EVENTS);
  return 0;
}

// Gives how many steps to go on. No code is made for features that are not in `built`.
HIT_INLINE int hit_perform(struct hit* hit, const struct hit_step* step, uint32_t built) {
  switch (step->op) {
    case HIT_OP_REGISTER:
      return hit_fetch_register(hit, step);
    case HIT_OP_READ:
      return hit_fetch_sum(hit, step);
    case HIT_OP_OPERATE:
      return hit_operate(hit, step);
    case HIT_OP_TEXT:
      return hit_fetch_text(hit, step);
    case HIT_OP_OF_TEXT:
      return built & HIT_TEXT_WORK ? hit_work_on_text(hit, step) : 0;
    case HIT_OP_BUILT_IN:
      return hit_fetch_built_in(hit, step);
    case HIT_OP_STACK:
      return built & HIT_STACKS ? hit_fetch_stack(hit, step) : 0;
    case HIT_OP_INPUT:
      hit_take_input(hit, step);
      return 1;
    case HIT_OP_FIND:
      return built & HIT_SCOPES ? hit_find(hit, step) : 0;
    case HIT_OP_FIND_MATCHED:
      return built & HIT_MATCHING ? hit_find_matched(hit, step) : 0;
    case HIT_OP_PEEK:
      return built & HIT_DURING ? hit_peek(hit, step) : 0;
    case HIT_OP_LEAVE:
      return built & HIT_DURING ? hit_leave(hit, step) : 0;
    case HIT_OP_JOIN_GOROUTINE:
      return built & HIT_GOROUTINES ? hit_enter_goroutine(hit, step) : 0;
    case HIT_OP_REQUIRE:
      return hit_require(hit, step);
    case HIT_OP_CHECK_FOUND:
      return built & HIT_SCOPES ? hit_check_found(hit, step) : 0;
    case HIT_OP_CARRY:
      return built & HIT_SCOPES ? hit_carry(hit, step) : 0;
    case HIT_OP_KEEP_FOUND:
      return built & HIT_SCOPES ? hit_keep_found(hit, step) : 0;
    case HIT_OP_TEST:
      return built & HIT_FILTERS ? hit_run_test(hit, step) : 0;
    case HIT_OP_OPEN:
      return built & HIT_SCOPES ? hit_open(hit, step) : 0;
    case HIT_OP_OPEN_MATCHED:
      return built & HIT_MATCHING ? hit_open_matched(hit, step) : 0;
    case HIT_OP_EMIT:
      return hit_emit(hit, step->detail);
    case HIT_OP_COUNT:
      if (!(hit->doubts & HIT_IS_UNJUDGED) && hit_count_site(hit)) return 0;
      __attribute__((fallthrough));
    case HIT_OP_ADD:
      return (built & HIT_TOTALS) && hit_add(hit, step) ? 0 : hit_emit(hit, HIT_RECORD_UNJUDGED);
    default:
      return 0;
  }
}

// What the host judges, it also has the doubts about.
HIT_INLINE void hit_finish(const struct hit* hit) {
  const uint32_t doubts = hit->doubts;
  if (!HIT_UNLIKELY(doubts)) return;
  if (doubts & HIT_IS_CROWDED) hit_lose(hit, hit->question, HIT_LOST_CROWDED);
  if (doubts & HIT_IS_UNJUDGED) return;
  if (doubts & HIT_MET_UNREADABLE) hit_lose(hit, hit->question, HIT_LOST_UNREADABLE);
  if (doubts & HIT_MET_CUT_STRING) hit_lose(hit, hit->question, HIT_LOST_CUT_STRINGS);
}
