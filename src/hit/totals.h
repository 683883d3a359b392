// Adding a hit to its row.
#pragma once

#include "hit/hash.h"
#include "hit/hit.h"
#include "hit/narrowing.h"

HIT_CALLBACK long hit_fill_key(uint32_t turn, struct hit* const* context) {
  struct hit* hit = *context;
  const uint64_t index = hit_at_most(turn, HIT_MAX_KEYS - 1);
  const uint32_t tag = hit->tags[index];
  uint64_t state = hit_state_of(tag);
  uint64_t word = hit->values[index];
  if (HIT_UNLIKELY(tag & HIT_FOR_HOST)) hit->doubts |= HIT_IS_UNJUDGED;
  if (HIT_UNLIKELY(!hit_was_read(tag))) {
    word = 0;
  } else if (hit_kind_of(tag) == HIT_TEXT) {
    state |= HIT_KEY_IS_TEXT;
    word = hit_hash_text(hit, word);
  }
  hit->key.values[index] = word;
  hit->key.shape |= state << (HIT_KEY_STATES_SHIFT + 4 * index);
  return HIT_LOOP_ON;
}

// Sets the key's bucket, and `bits` to what the cell adds up. False for what is no number.
HIT_INLINE int hit_sort_measure(struct hit* hit, const struct hit_step* step, uint64_t* bits) {
  const uint32_t tag = hit->tags[hit_slot(step->left)];
  const uint32_t kind = hit_kind_of(tag);
  const int only_sums = step->flags & HIT_ONLY_SUMS;
  *bits = hit->values[hit_slot(step->left)];
  if (HIT_UNLIKELY(tag & HIT_FOR_HOST)) hit->doubts |= HIT_IS_UNJUDGED;
  if (HIT_UNLIKELY(hit_state_of(tag) != HIT_READ || kind == HIT_TEXT)) return 0;
  if (kind < HIT_FLOAT) {
    const uint64_t is_signed = kind == HIT_SIGNED;
    const uint64_t bucket = only_sums ? 0 : (uint16_t)hit_integer_bucket(*bits, (int)is_signed);
    hit->key.shape |= (HIT_OF_UNSIGNED + is_signed) << HIT_MEASURE_SHIFT | bucket;
    *bits ^= is_signed << 63;
    return 1;
  }
  if (kind == HIT_FLOAT) hit_narrow(HIT_BINARY32, kind, *bits, 0, bits);
  if ((*bits >> HIT_FRACTION_BITS & HIT_INFINITE) == HIT_INFINITE) return 0;
  // Doubles of one sign and exponent add up as integers do.
  hit->key.shape |= HIT_OF_DOUBLES << HIT_MEASURE_SHIFT |
                    *bits >> (HIT_FRACTION_BITS - (only_sums ? 0 : HIT_SUB_BUCKET_BITS));
  return 1;
}

HIT_CALLBACK long hit_measure_key(uint32_t turn, struct hit* const* context) {
  struct hit* hit = *context;
  const uint64_t index = hit_at_most(turn, HIT_MAX_KEYS - 1);
  if (hit_has_text(hit->tags[index])) hit->hash += hit_text_size(hit->values[index]);
  return HIT_LOOP_ON;
}

// Rows without keys are as many as the sites at most, and have no limit of their own.
HIT_RARE int hit_make_head(struct hit* hit, uint32_t generation, uint32_t keys) {
  HIT_NEED(hit_uses(HIT_KEYS) && hit);
  if (hit_find_cell(hit, generation, keys)) return 1;
  struct hit_table_use* use = &hit_question_state(hit)->tables[generation & 1];
  if (use->rows >= HIT_MAX_ROWS || use->key_bytes >= HIT_MAX_KEY_BYTES ||
      !hit_insert_cell(hit, generation, keys, 1)) {
    return hit_find_cell(hit, generation, keys) != 0;  // another thread may have been quicker
  }
  hit->hash = 0;
  HIT_LOOP(keys, hit_measure_key, &hit);
  __sync_fetch_and_add(&use->rows, 1);
  __sync_fetch_and_add(&use->key_bytes, hit->hash);
  return 1;
}

// Where there is no room for a cell of the thread's own, it leaves the key of a shared one.
HIT_RARE int hit_make_cell(struct hit* hit, uint32_t generation, uint32_t keys) {
  HIT_NEED(hit_uses(HIT_TOTALS) && hit);
  const uint64_t sites = hit->key.sites;
  const uint64_t shared = sites & ((UINT64_C(1) << HIT_OWNER_SHIFT) - 1);
  if (keys > 0) {
    const uint64_t shape = hit->key.shape;
    hit->key.sites = shared;
    hit->key.shape = shape >> HIT_KEY_STATES_SHIFT << HIT_KEY_STATES_SHIFT;
    if (!hit_make_head(hit, generation, keys)) return 0;
    hit->key.shape = shape;
  }
  hit->key.sites = sites;
  if (sites != shared && hit_insert_cell(hit, generation, keys, 0)) return 1;
  hit->key.sites = shared;
  if (!hit_find_cell(hit, generation, keys)) hit_insert_cell(hit, generation, keys, 0);
  return 1;
}

struct hit_extremes {
  struct hit_cell* cell;
  uint64_t bits;
};

HIT_CALLBACK long hit_widen_extremes(uint32_t turn, const struct hit_extremes* extremes) {
  (void)turn;
  struct hit_cell* cell = extremes->cell;
  const uint64_t min = *(volatile uint64_t*)&cell->min;
  const uint64_t max = *(volatile uint64_t*)&cell->max;
  if (extremes->bits < min) {
    __sync_val_compare_and_swap(&cell->min, min, extremes->bits);
  } else if (extremes->bits > max) {
    __sync_val_compare_and_swap(&cell->max, max, extremes->bits);
  } else {
    return HIT_LOOP_DONE;
  }
  return HIT_LOOP_ON;
}

HIT_INLINE void hit_add_to_cell(struct hit_cell* cell, int is_own, int has_measure, uint64_t bits) {
  if (is_own) {
    ++cell->count;
    if (!has_measure) return;
    cell->sum += bits;
    cell->sum_high += cell->sum < bits;
    if (bits < cell->min) cell->min = bits;
    if (bits > cell->max) cell->max = bits;
    return;
  }
  __sync_fetch_and_add(&cell->count, 1);
  if (!has_measure) return;
  if (__sync_fetch_and_add(&cell->sum, bits) + bits < bits)
    __sync_fetch_and_add(&cell->sum_high, 1);
  const struct hit_extremes extremes = {cell, bits};
  HIT_LOOP(HIT_MAX_TURNS, hit_widen_extremes, &extremes);
}

// Gives 0, and leaves the hit to the host, if only that can tell its row.
HIT_FUNCTION int hit_add(struct hit* hit, const struct hit_step* step) {
  HIT_NEED(hit_uses(HIT_TOTALS) && hit && step);
  const uint32_t keys = step->size;
  if (keys > 0 && !hit_uses(HIT_KEYS)) return 0;
  hit->key.sites = hit->site | (uint64_t)hit->start_site << HIT_FIELD_BITS |
                   hit_cell_owner(hit) << HIT_OWNER_SHIFT;
  hit->key.shape = 0;
  if (hit_uses(HIT_KEYS)) HIT_LOOP(keys, hit_fill_key, &hit);
  uint64_t bits = 0;
  const int has_measure = step->left != HIT_NO_VALUE && hit_sort_measure(hit, step, &bits);
  if (HIT_UNLIKELY(hit->doubts & HIT_IS_UNJUDGED)) return 0;
  if (HIT_UNLIKELY(!has_measure && step->left != HIT_NO_VALUE)) {
    const int only_sums = step->flags & HIT_ONLY_SUMS;
    if (!only_sums || hit->tags[hit_slot(step->left)] != HIT_ABSENT) {
      hit->doubts |= HIT_MET_UNREADABLE;
    }
    if (!only_sums) return 1;
  }
  const uint32_t generation = hit_enter_table(hit);
  struct hit_cell* cell = hit_find_cell(hit, generation, keys);
  if (HIT_UNLIKELY(!cell) && hit_make_cell(hit, generation, keys)) {
    cell = hit_find_cell(hit, generation, keys);
  }
  if (cell) {
    const int is_own = hit_cell_owner(hit) != 0 && hit->key.sites >> HIT_OWNER_SHIFT != 0;
    hit_add_to_cell(cell, is_own, has_measure, bits);
    if (is_own) hit_note_own_cell(hit, cell, generation);
  } else {
    hit_lose(hit, hit->question,
             hit->doubts & HIT_LOST_KEY_TEXTS ? HIT_LOST_EVENTS : HIT_LOST_TABLE_FULL);
  }
  hit_leave_table(hit);
  return 1;
}
