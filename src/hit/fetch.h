// The steps that fill a value from the target. Each gives how many steps to go on.
#pragma once

#include "hit/hit.h"
#include "hit/narrowing.h"
#include "hit/operators.h"

HIT_INLINE uint64_t hit_extend(uint64_t bits, uint32_t size, uint32_t kind) {
  const uint32_t unused = (64 - 8 * size) & 63;
  bits <<= unused;
  return kind == HIT_SIGNED ? (uint64_t)((int64_t)bits >> unused) : bits >> unused;
}

HIT_INLINE int hit_set_number(struct hit* hit, const struct hit_step* step, uint64_t bits) {
  hit_set(hit, step->into, hit_tag(HIT_READ, step->kind), hit_extend(bits, step->size, step->kind));
  return 1;
}

HIT_INLINE int hit_fail(struct hit* hit, const struct hit_step* step, uint32_t state) {
  hit_set(hit, step->into, hit_tag(hit_state_of(state), step->kind), 0);
  return 1;
}

HIT_INLINE int hit_fail_here(struct hit* hit, const struct hit_step* step, uint32_t state) {
  hit_set(hit, step->into, hit_tag(state, step->kind),
          step->shift ? HIT_FAILED_STEP + step->shift : 0);
  return 1;
}

// For the reason that the value `cause` has.
HIT_INLINE int hit_fail_too(struct hit* hit, const struct hit_step* step, uint32_t cause) {
  const uint64_t word = hit->values[hit_slot(cause)];
  hit_set(hit, step->into, hit_tag(hit_state_of(hit->tags[hit_slot(cause)]), step->kind),
          hit_failed_step(word) ? word : 0);
  return 1;
}

HIT_INLINE int hit_fetch_register(struct hit* hit, const struct hit_step* step) {
  return hit_set_number(hit, step, hit_register(hit, step->base) >> (step->shift & 63));
}

HIT_RARE int hit_load(struct hit* hit, const struct hit_step* step, uint64_t address) {
  HIT_NEED(hit && step);
  uint64_t words[2] = {0, 0};
  const uint32_t encoding = step->detail;
  const uint64_t size = encoding == HIT_PLAIN ? step->size : encoding == HIT_BINARY16 ? 2 : 16;
  const uint32_t state = hit_read(hit, words, address, hit_at_most(size, 16), step->flags);
  if (state != HIT_READ) return hit_fail_here(hit, step, state);
  if (encoding != HIT_PLAIN && !hit_narrow(encoding, step->kind, words[0], words[1], words)) {
    return hit_fail(hit, step, HIT_UNREADABLE);
  }
  return hit_set_number(hit, step, words[0]);
}

HIT_FUNCTION int hit_fetch_sum(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit && step);
  uint64_t sum =
      step->constant + hit_register(hit, step->base) + hit_register(hit, step->index) * step->scale;
  if (step->left != HIT_NO_VALUE) {
    if (!hit_was_read(hit->tags[hit_slot(step->left)])) return hit_fail_too(hit, step, step->left);
    sum += hit->values[hit_slot(step->left)];
  }
  if (step->flags & HIT_FROM_SITE) sum += hit_register(hit, HIT_SITE_ADDRESS);
  sum = hit_extend(sum, step->sum_size, HIT_UNSIGNED);
  if (step->flags & HIT_FROM_THREAD) {
    sum = hit_extend(sum + hit_thread_pointer(hit), hit->word_size, HIT_UNSIGNED);
  }
  return step->flags & HIT_LOADS ? hit_load(hit, step, sum) : hit_set_number(hit, step, sum);
}

HIT_RARE int hit_operate(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit && step);
  const uint32_t left = hit_slot(step->left);
  const uint32_t right = hit_slot(step->right);
  if (!hit_was_read(hit->tags[left])) return hit_fail_too(hit, step, left);
  if (!hit_was_read(hit->tags[right])) return hit_fail_too(hit, step, right);
  unsigned long long result = 0;
  return sdt_operate(step->detail, hit->values[left], hit->values[right], &result)
             ? hit_set_number(hit, step, result)
             : hit_fail_here(hit, step, HIT_UNREADABLE);
}

// How much of the next text can be kept.
HIT_INLINE uint32_t hit_text_room(const struct hit* hit) {
  const volatile struct hit_limits* limits = hit_limits(hit);
  const uint32_t end = hit->needs & HIT_IS_START ? limits->start_texts : limits->texts;
  return hit_at_most(end - hit_at_most(hit->area_used, end), limits->string_size);
}

// A text of `length` bytes, or its first `room`, has been put at the end of the area.
HIT_INLINE int hit_keep_text(struct hit* hit, uint32_t into, uint32_t tag, uint64_t length,
                             uint32_t room) {
  if (length > room) {
    if (room < hit_limits(hit)->string_size) hit->doubts |= HIT_IS_CROWDED;
    tag = (tag & ~HIT_STATE_MASK) | HIT_CUT;
    length = room;
  }
  hit_set(hit, into, tag, hit_text_word(hit->area_used, length));
  hit->area_used += length;
  return 1;
}

// Gives the text's length, or a negated state.
HIT_INLINE int64_t hit_copy_text(struct hit* hit, const struct hit_step* step, uint64_t address,
                                 uint32_t room) {
  const int has_length = step->right != HIT_NO_VALUE;
  const int is_exact = has_length && !(step->flags & HIT_IS_BOUNDED);
  const uint64_t length = has_length ? hit->values[hit_slot(step->right)] : step->constant;
  if (has_length && length == 0) return 0;
  if (is_exact && hit_kind_of(hit->tags[hit_slot(step->right)]) == HIT_SIGNED &&
      (int64_t)length < 0) {
    return -HIT_UNREADABLE;
  }
  if (!is_exact && (length == 0 || length > room)) return hit_read_string(hit, address, room);
  uint8_t* to = hit_area(hit, hit->area_used);
  HIT_NEED(to);
  const uint64_t size = hit_at_most(hit_at_most(length, room), hit_limits(hit)->string_size);
  const uint32_t state = hit_read(hit, to, address, size, 0);
  // A bound may reach past the string's memory.
  if (state != HIT_READ) return is_exact ? -(int64_t)state : hit_read_string(hit, address, room);
  return is_exact ? (int64_t)hit_at_most(length, room + 1ULL) : hit_length(to, size);
}

HIT_RARE int hit_fetch_text(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit && step);
  if (!hit_was_read(hit->tags[hit_slot(step->left)])) return hit_fail_too(hit, step, step->left);
  if (step->right != HIT_NO_VALUE && !hit_was_read(hit->tags[hit_slot(step->right)])) {
    return hit_fail_too(hit, step, step->right);
  }
  const uint64_t address = hit->values[hit_slot(step->left)];
  const uint32_t room = hit_text_room(hit);
  const int64_t length = hit_copy_text(hit, step, address, room);
  if (length < 0) {
    // No sandbox is to blame for a null pointer.
    hit_set(hit, step->into, hit_tag(address == 0 ? HIT_UNREADABLE : -length, HIT_TEXT), address);
    return 1;
  }
  return hit_keep_text(hit, step->into, hit_tag(HIT_READ, HIT_TEXT) | (step->flags & HIT_FOR_HOST),
                       length, room);
}

HIT_FUNCTION int hit_fetch_built_in(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit && step);
  if (step->detail == HIT_DURATION) {
    const struct hit_record* start = (const struct hit_record*)hit_found(hit, 0);
    HIT_NEED(start);
    hit_set(hit, step->into, HIT_READ, hit_nanoseconds_since(hit, start->time));
    return 1;
  }
  if (step->detail == HIT_NOWHERE) return hit_fail(hit, step, HIT_UNREADABLE);
  if (step->detail == HIT_VECTOR) {
    uint64_t bits = 0;
    return hit_read_vector(hit, step->base, &bits) ? hit_set_number(hit, step, bits)
                                                   : hit_fail(hit, step, HIT_UNREADABLE);
  }
  if (step->detail == HIT_RETURNED) {
    return hit_has_returned(hit) ? hit_set_number(hit, step, 0)
                                 : hit_fail(hit, step, HIT_UNREADABLE);
  }
  const uint64_t thread = hit_thread(hit);
  hit_set(hit, step->into, HIT_READ | (hit_is_in_other_namespace(hit) ? HIT_FOR_HOST : 0),
          step->detail == HIT_PID   ? thread >> 32
          : step->detail == HIT_TID ? (uint32_t)thread
                                    : thread);
  return 1;
}

HIT_INLINE int hit_require(struct hit* hit, const struct hit_step* step) {
  if (hit_was_read(hit->tags[hit_slot(step->left)])) return 1;
  if (step->detail != HIT_NO_LOSS) hit_lose(hit, hit->question, step->detail % HIT_LOSS_KINDS);
  return step->if_false;
}
