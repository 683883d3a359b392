// The steps that make one value of another where either is a text.
#pragma once

#include "hit/fetch.h"
#include "hit/hash.h"

enum { HIT_BETWEEN_WORDS, HIT_IN_WORD, HIT_IN_NUMBER };

HIT_INLINE int hit_is_digit(uint32_t byte) { return byte - '0' < 10; }
HIT_INLINE int hit_is_letter(uint32_t byte) {
  return (byte | 0x20) - 'a' < 26 || byte == '_' || byte >= 0x80;
}

// Copies one byte, or stands a `?` for it. `verdict` is one of the above or the open quote,
// `pattern_at` the bytes written, and `after_star` the last three of them.
HIT_CALLBACK long hit_shape_byte(uint32_t turn, struct hit* const* context) {
  struct hit* hit = *context;
  const uint8_t* from = hit_area(hit, hit->text_at + turn);
  HIT_NEED(from);
  uint32_t byte = *from;
  const uint32_t state = hit->verdict;
  if (state > HIT_IN_NUMBER) {
    if (byte == state) hit->verdict = HIT_BETWEEN_WORDS;
    return HIT_LOOP_ON;
  }
  const int goes_on = hit_is_digit(byte) || hit_is_letter(byte);
  if (state == HIT_IN_NUMBER &&
      (goes_on || (byte == '.' && hit->text_at + turn + 1 < hit->text_end))) {
    return HIT_LOOP_ON;
  }
  hit->verdict = goes_on ? HIT_IN_WORD : HIT_BETWEEN_WORDS;
  if (byte == '\'' || byte == '"' || (state != HIT_IN_WORD && hit_is_digit(byte))) {
    hit->verdict = goes_on ? HIT_IN_NUMBER : byte;
    const uint8_t last = (uint8_t)hit->after_star;
    const uint8_t before = (uint8_t)(hit->after_star >> 8);
    if (last == '?' && !goes_on) return HIT_LOOP_ON;  // SQL doubles a quote inside a string
    const int is_sign = before == ' ' || before == '(' || before == ',' || before == '=';
    if (goes_on && last == '-' && is_sign) --hit->pattern_at;
    byte = '?';
  }
  uint8_t* to = hit_area(hit, hit->area_used + hit->pattern_at++);
  HIT_NEED(to);
  *to = (uint8_t)byte;
  hit->after_star = hit->after_star << 8 | byte;
  return HIT_LOOP_ON;
}

HIT_INLINE int hit_shape(struct hit* hit, const struct hit_step* step, uint32_t tag,
                         uint64_t word) {
  const uint32_t room = hit_text_room(hit);
  const uint32_t size = hit_at_most(hit_text_size(word), room);
  hit->text_at = hit_text_offset(word);
  hit->text_end = hit->text_at + size;
  hit->verdict = HIT_BETWEEN_WORDS;
  hit->pattern_at = hit->after_star = 0;
  HIT_LOOP(size, hit_shape_byte, &hit);
  if (size < hit_text_size(word)) tag = hit_tag(HIT_CUT, HIT_TEXT);
  return hit_keep_text(hit, step->into, tag, hit->pattern_at, room);
}

HIT_RARE int hit_work_on_text(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_TEXT_WORK) && hit && step);
  const uint32_t whole = hit_tag(HIT_READ, HIT_TEXT);
  uint8_t* to = hit_area(hit, hit->area_used);
  HIT_NEED(to);
  if (step->detail == HIT_THREAD_NAME) {
    char name[HIT_NAME_SIZE] = {0};
    const uint32_t state = hit_read_thread_name(hit, name);
    if (state != HIT_READ) return hit_fail(hit, step, state);
    hit_copy(to, name, sizeof name);
    return hit_keep_text(hit, step->into, whole, hit_length(to, sizeof name), hit_text_room(hit));
  }
  const uint32_t tag = hit->tags[hit_slot(step->left)];
  const uint64_t word = hit->values[hit_slot(step->left)];
  if (step->detail == HIT_SAME_TEXT) {
    hit_set(hit, step->into, tag, word);
    return 1;
  }
  if (!hit_was_read(tag)) return hit_fail_too(hit, step, step->left);
  if (step->detail == HIT_TEXT_OF_NUMBER) {
    hit_copy(to, &word, sizeof word);
    return hit_keep_text(hit, step->into, whole | HIT_FOR_HOST, sizeof word, hit_text_room(hit));
  }
  if (hit_kind_of(tag) != HIT_TEXT) return hit_fail(hit, step, HIT_UNREADABLE);
  if (step->detail == HIT_TEXT_SHAPE) return hit_shape(hit, step, tag, word);
  if (hit_state_of(tag) == HIT_CUT) return hit_fail_here(hit, step, HIT_UNREADABLE);
  return hit_set_number(
      hit, step, step->detail == HIT_TEXT_LENGTH ? hit_text_size(word) : hit_hash_text(hit, word));
}
