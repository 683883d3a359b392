// Scopes: a start stores its values, and a later hit finds them.
#pragma once

#include "hit/fetch.h"
#include "hit/hash.h"
#include "hit/hit.h"

HIT_INLINE struct hit_place hit_place_of(const struct hit* hit, const struct hit_step* step,
                                         const struct hit_nest* nest) {
  return (struct hit_place){
      .scope = (uint32_t)step->constant << 8 | step->detail,
      .position = step->left == HIT_NO_VALUE ? nest->top : hit->values[hit_slot(step->left)]};
}

// The start that was taken last will get no end.
HIT_INLINE void hit_abandon_found(struct hit* hit, const struct hit_nest* nest) {
  if (nest->flags & HIT_COUNTS_LOOSE_ENDS) hit_lose(hit, nest->question, HIT_LOST_UNENDED);
  if ((nest->flags & HIT_REPORTS_UNENDED) && !hit_send_found(hit)) {
    hit_lose(hit, nest->question, HIT_LOST_EVENTS);
  }
}

// A start that finds no room still counts in the depth, so that its end meets no other start.
HIT_FUNCTION int hit_open(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_SCOPES) && hit && step);
  struct hit_nest* nest = hit_nest(hit, step->detail);
  if (HIT_UNLIKELY(!nest)) {
    hit_lose(hit, hit->question, HIT_LOST_STARTS_FULL);
    return 0;
  }
  nest->question = hit->question;
  nest->flags = step->flags | (nest->flags & HIT_HAS_DROPPED);
  struct hit_place place = hit_place_of(hit, step, nest);
  if (step->left != HIT_NO_VALUE) {
    // Such as a frame that an exception has left.
    if (HIT_UNLIKELY(hit_take_start(hit, &place))) {
      hit_abandon_found(hit, nest);
    } else {
      ++nest->depth;
    }
  } else {
    if (nest->top >= nest->reach) nest->reach = nest->top + 1;
    nest->top = (nest->top + 1) % HIT_MAX_NESTING;
    if (nest->depth < HIT_MAX_NESTING) {
      ++nest->depth;
    } else if (hit_take_start(hit, &place)) {
      // The oldest makes way.
      if (!(step->flags & HIT_REPORTS_UNENDED) || !hit_send_found(hit)) {
        hit_lose(hit, hit->question, HIT_LOST_STARTS_FULL);
      }
    }
  }
  if (HIT_UNLIKELY(!hit_store_start(hit, &place))) {
    hit_lose(hit, hit->question, HIT_LOST_STARTS_FULL);
  }
  return 0;
}

HIT_INLINE int hit_adopt_found(struct hit* hit) {
  const struct hit_record* start = (const struct hit_record*)hit_found(hit, 0);
  HIT_NEED(start);
  hit->start_site = hit_low(start->tag);
  return 1;
}

HIT_FUNCTION int hit_find(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_SCOPES) && hit && step);
  struct hit_nest* nest = hit_nest(hit, step->detail);
  const int nests = step->left == HIT_NO_VALUE;
  if (nest && (!nests || nest->depth > 0)) {
    if (nests) nest->top = (nest->top + HIT_MAX_NESTING - 1U) % HIT_MAX_NESTING;
    struct hit_place place = hit_place_of(hit, step, nest);
    if (nests && --nest->depth == 0) nest->top = 0;
    if (HIT_UNLIKELY(step->flags & HIT_LEAVES_OPEN)) {
      return hit_look_at_start(hit, &place) ? 1 : step->if_false;
    }
    if (hit_take_start(hit, &place)) {
      if (!nests) --nest->depth;
      if (nest->depth > 0) hit->doubts |= HIT_WAS_NESTED;
      return step->flags & HIT_IS_CONTEXT ? 1 : hit_adopt_found(hit);
    }
  }
  if (step->flags & HIT_COUNTS_LOOSE_ENDS) hit_lose(hit, hit->question, HIT_LOST_UNSTARTED);
  return step->if_false;
}

HIT_INLINE int hit_enter_goroutine(struct hit* hit, const struct hit_step* step) {
  if (hit_join_goroutine(hit, hit->values[hit_slot(step->left)])) return 1;
  hit_lose(hit, hit->question, HIT_LOST_STARTS_FULL);
  return 0;
}

// False for a key that cannot be told from all others.
HIT_INLINE int hit_place_by_key(struct hit* hit, const struct hit_step* step,
                                struct hit_place* place) {
  const uint32_t tag = hit->tags[hit_slot(step->left)];
  const uint64_t word = hit->values[hit_slot(step->left)];
  if (HIT_UNLIKELY(hit_state_of(tag) != HIT_READ)) {
    hit->doubts |= hit_state_of(tag) == HIT_CUT ? HIT_MET_CUT_STRING : HIT_MET_UNREADABLE;
    return 0;
  }
  *place = (struct hit_place){
      .scope = (uint32_t)step->constant << 8 | step->detail,
      .position = hit_kind_of(tag) == HIT_TEXT ? hit_hash_text(hit, word) : word};
  return 1;
}

HIT_FUNCTION int hit_open_matched(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_MATCHING) && hit && step);
  struct hit_place place;
  if (!hit_place_by_key(hit, step, &place)) return 0;
  const int outcome = hit_store_matched(hit, &place);
  if (!HIT_UNLIKELY(outcome != 1)) return 0;
  const int is_reported =
      outcome != 0 && (step->flags & HIT_REPORTS_UNENDED) && hit_send_found(hit);
  if (!is_reported) {
    hit_lose(hit, hit->question, outcome == 0 ? HIT_LOST_STARTS_FULL : HIT_LOST_UNENDED);
  }
  return 0;
}

HIT_FUNCTION int hit_find_matched(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_MATCHING) && hit && step);
  struct hit_place place;
  if (!hit_place_by_key(hit, step, &place)) return step->if_false;
  if (hit_take_matched(hit, &place)) return hit_adopt_found(hit);
  if (step->flags & HIT_COUNTS_LOOSE_ENDS) hit_lose(hit, hit->question, HIT_LOST_UNSTARTED);
  return step->if_false;
}

struct hit_found_value {
  uint32_t tag;
  uint32_t texts_at;
  uint64_t word;
};

// In process the target can write to a stored start, so nothing in it is trusted.
HIT_INLINE struct hit_found_value hit_value_of_found(const struct hit* hit, uint32_t slot) {
  const struct hit_found_value absent = {HIT_ABSENT, 0, 0};
  const struct hit_record* start = (const struct hit_record*)hit_found(hit, 0);
  if (!start) return absent;
  const uint32_t count = hit_high(start->shape);
  const uint8_t* tag = hit_found(hit, sizeof *start + slot);
  const uint8_t* word = hit_found(hit, hit_words_at(count) + 8 * slot);
  if (slot >= count || hit_texts_at(count) > hit->found_size || !tag || !word) return absent;
  return (struct hit_found_value){*tag, hit_texts_at(count), *(const uint64_t*)word};
}

HIT_FUNCTION int hit_check_found(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_SCOPES) && hit && step);
  if ((step->flags & HIT_ONLY_IF_NESTED) && !(hit->doubts & HIT_WAS_NESTED)) return 1;
  const struct hit_found_value theirs = hit_value_of_found(hit, step->left);
  const uint32_t slot = hit_slot(step->left);
  if (hit_was_read(theirs.tag) && hit_was_read(hit->tags[slot]) &&
      HIT_UNLIKELY(hit_extend(theirs.word ^ hit->values[slot], step->size, HIT_UNSIGNED))) {
    hit_lose(hit, hit->question, step->detail % HIT_LOSS_KINDS);
  }
  return 1;
}

HIT_FUNCTION int hit_carry(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_SCOPES) && hit && step);
  const struct hit_found_value found = hit_value_of_found(hit, step->left);
  const uint32_t tag = found.tag;
  const uint64_t word = found.word;
  if (hit_state_of(tag) == HIT_ABSENT) return 1;
  if (!hit_has_text(tag)) {
    hit_set(hit, step->into, tag, word);
    return step->if_true;
  }
  const uint64_t offset = (uint64_t)found.texts_at + hit_text_offset(word);
  uint8_t* to = hit_area(hit, hit->area_used);
  const uint8_t* from = hit_found(hit, offset);
  if (!to || !from || offset + hit_text_size(word) > hit->found_size) return 1;
  const uint32_t room = step->flags & HIT_IS_UNCUT ? hit_text_size(word) : hit_text_room(hit);
  const uint64_t size = hit_at_most(hit_text_size(word), room);
  if (hit->area_used + size > hit_limits(hit)->area_size) return 1;
  hit_copy(to, from, hit_at_most(size, hit_limits(hit)->start_size));
  hit_keep_text(hit, step->into, tag, hit_text_size(word), room);
  return step->if_true;
}

HIT_RARE int hit_keep_found(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_SCOPES) && hit && step);
  const uint32_t offset = hit_whole_words(hit->area_used);
  uint8_t* to = hit_area(hit, offset);
  const uint8_t* from = hit_found(hit, 0);
  if (!to || !from || offset + hit->found_size > hit_limits(hit)->area_size) {
    hit_lose(hit, hit->question, HIT_LOST_EVENTS);
    return 0;
  }
  hit_copy(to, from, hit_at_most(hit->found_size, hit_limits(hit)->start_size));
  hit_set(hit, step->into, hit_tag(HIT_READ, HIT_TEXT), hit_text_word(offset, hit->found_size));
  hit->area_used = offset + hit->found_size;
  return 1;
}
