// Counts and histograms.
#pragma once

#include "filter.h"

static __always_inline void count_site(__u32 site) {
  const __u32 stripe = bpf_get_smp_processor_id() & (config.count_stripes - 1);
  const __u32 key = stripe * config.site_capacity + site;
  __u64* count = bpf_map_lookup_elem(&site_counts, &key);
  if (count) __sync_fetch_and_add(count, 1);
}

// The same as integer_bucket() in trace/histogram.h, without a branch for the verifier to follow.
static __always_inline __s32 bucket_of(__u64 bits, int is_signed) {
  const int negative = is_signed && (__s64)bits < 0;
  const __u64 magnitude = negative ? -bits : bits;
  __u64 rest = magnitude >> SUB_BUCKET_BITS;
  __u64 shift = 0;
#pragma unroll
  for (__u64 width = 32; width > 0; width /= 2) {
    __u64 negated = -(rest >> width);
    barrier_var(negated);
    const __u64 step = (negated >> 63) * width;
    rest >>= step;
    shift += step;
  }
  const __s32 index = (shift << SUB_BUCKET_BITS) + (magnitude >> shift);
  return negative ? -index : index;
}

static __always_inline __u64 mix(__u64 bits) {
  bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15ULL;
  bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9ULL;
  return bits ^ bits >> 32;
}

static long hash_word(__u32 index, struct workspace* const* context) {
  struct workspace* work = *context;
  __u64 word = *(__u64*)area_at(work, work->field.text_at + index * 8);
  const __u64 left = work->field.text_size - index * 8;
  if (left < 8) word &= (1ULL << 8 * left) - 1;
  work->hash = mix(work->hash ^ word);
  return LOOP_ON;
}

// Of the string in work->field.
__noinline __u64 hash_text(__u32 slot) {
  struct workspace* work = workspace_at(slot);
  if (!config.key_count || !work) return 0;
  work->hash = mix(config.hash_seed + work->field.text_size);
  bpf_loop((work->field.text_size + 7) / 8, hash_word, &work, 0);
  return work->hash;
}

struct tally {
  struct workspace* work;
  const struct spec* spec;
  const struct spec* start_spec;  // without pairs, the same as `spec`
  __u32 slot;
};

// In a pair the start gives every value that it has.
static __always_inline const struct field* fetch_either(const struct tally* tally,
                                                        const struct field* at_start,
                                                        const struct field* at_hit) {
  const int from_start = config.pairs && at_start->source != FIELD_ABSENT;
  const struct field* field = from_start ? at_start : at_hit;
  fetch_field(tally->slot, from_start ? tally->work->size : 0, field->source, field->operand);
  return field;
}

static long fill_key(__u32 turn, const struct tally* tally) {
  struct workspace* work = tally->work;
  const __u64 index = at_most(turn, MAX_KEYS - 1);
  const struct field* field =
      fetch_either(tally, &tally->start_spec->keys[index], &tally->spec->keys[index]);
  __u32 key_state = work->field.state;
  __u64 bits = work->field.bits;
  if (key_state >= VALUE_UNREADABLE) {
    bits = 0;
  } else if (field->is_text) {
    key_state |= KEY_IS_TEXT;
    bits = hash_text(tally->slot);
  }
  work->key_values[index] = work->field;
  work->key.values[index] = bits;
  work->key.states |= key_state << 4 * index;
  return LOOP_ON;
}

struct announcement {
  struct workspace* work;
  __u64 bytes;
  __u32 generation;
};

// The message's header borrows the bytes before the string, and gives them back.
static long announce_key(__u32 turn, struct announcement* announcement) {
  struct workspace* work = announcement->work;
  const __u64 index = at_most(turn, MAX_KEYS - 1);
  if (!(work->key.states >> 4 * index & KEY_IS_TEXT)) return LOOP_ON;
  const struct value* value = &work->key_values[index];
  struct key_text* message = area_at(work, value->text_at - sizeof *message);
  const struct key_text borrowed = *message;
  *message = (struct key_text){NO_SITE, announcement->generation, work->key.values[index]};
  if (send(message, sizeof *message + at_most(value->text_size, config.string_size)) != 0) {
    work->verdict = VERDICT_MISMATCH;
  } else {
    announcement->bytes += value->text_size;
  }
  *message = borrowed;
  return LOOP_ON;
}

static __always_inline struct row* find_row(__u32 generation, const struct row_key* key,
                                            const struct row* fresh) {
  void* table = generation & 1 ? (void*)&odd_rows : (void*)&even_rows;
  struct row* row = bpf_map_lookup_elem(table, key);
  if (row) return row;
  bpf_map_update_elem(table, key, fresh, BPF_NOEXIST);
  return bpf_map_lookup_elem(table, key);
}

// Sends the strings of work->key, once for a row. False if it has counted a loss instead.
__noinline int announce_keys(__u32 slot, __u32 generation) {
  struct workspace* work = workspace_at(slot);
  if (!config.key_count || !work || !(work->key.states & KEY_IS_TEXT * 0x11111111U)) return 1;
  const struct row fresh = {};
  const __s32 bucket = work->key.bucket;
  if (config.answer == ANSWER_HISTOGRAM) work->key.bucket = BUCKET_OF_KEYS;
  struct row* row = find_row(generation, &work->key, &fresh);
  work->key.bucket = bucket;
  if (row && row->is_announced) return 1;
  __u64* key_bytes = &state.key_bytes[generation & 1];
  if (!row || *key_bytes >= MAX_KEY_BYTES) {
    COUNT_LOSS(table_full);
    return 0;
  }
  work->verdict = VERDICT_MATCH;
  struct announcement announcement = {.work = work, .generation = generation};
  bpf_loop(config.key_count, announce_key, &announcement, 0);
  __sync_fetch_and_add(key_bytes, announcement.bytes);
  if (work->verdict != VERDICT_MATCH) {
    COUNT_LOSS(events);
    return 0;
  }
  row->is_announced = 1;
  return 1;
}

struct extremes {
  struct row* row;
  __u64 value;
};

static long widen_extremes(__u32 turn, const struct extremes* extremes) {
  struct row* row = extremes->row;
  const __u64 min = *(volatile __u64*)&row->min;
  const __u64 max = *(volatile __u64*)&row->max;
  if (extremes->value < min) {
    __sync_val_compare_and_swap(&row->min, min, extremes->value);
  } else if (extremes->value > max) {
    __sync_val_compare_and_swap(&row->max, max, extremes->value);
  } else {
    return LOOP_DONE;
  }
  return LOOP_ON;
}

// Adds one match to the row of work->key. Nothing here sleeps, so the tracer, having changed the
// generation, need not wait long for the old table.
__noinline int add_to_row(__u32 slot, __u64 measure, __u32 is_signed) {
  struct workspace* work = workspace_at(slot);
  if (config.answer == ANSWER_EVENTS || !work) return 0;
  const __u64 ordered = measure ^ (__u64)is_signed << 63;
  const struct row fresh = {.min = ordered, .max = ordered, .is_signed = is_signed};
  const __u32 generation = *(volatile __u32*)&state.generation;
  struct row* row = find_row(generation, &work->key, &fresh);
  if (!row) {
    COUNT_LOSS(table_full);
    return 0;
  }
  if (config.key_count && !row->is_announced) {
    if (!announce_keys(slot, generation)) return 0;
    row->is_announced = 1;
  }
  __sync_fetch_and_add(&row->count, 1);
  if (config.answer == ANSWER_HISTOGRAM) {
    __sync_fetch_and_add(&row->sum, measure);
    const struct extremes extremes = {row, ordered};
    bpf_loop(MAX_LOOP_TURNS, widen_extremes, (void*)&extremes, 0);
  }
  return 0;
}

__noinline int add_to_totals(__u32 slot, __u32 spec_index, __u32 start_spec_index) {
  struct workspace* work = workspace_at(slot);
  if (config.answer == ANSWER_EVENTS || !work) return 0;
  const __u32 site = hit_record(work)->site;
  if (config.answer == ANSWER_COUNT && !config.key_count && !config.pairs) {
    count_site(site);
    return 0;
  }
  const struct spec* spec = spec_at(spec_index);
  const struct spec* start_spec = config.pairs ? spec_at(start_spec_index) : spec;
  if (!spec || !start_spec) return 0;
  const struct tally tally = {work, spec, start_spec, slot};
  work->key.site = config.pairs ? start_record(work)->site : site;
  work->key.end_site = site;
  work->key.bucket = work->key.states = 0;
  if (config.key_count) bpf_loop(config.key_count, fill_key, (void*)&tally, 0);
  if (config.answer == ANSWER_COUNT) return add_to_row(slot, 0, 0);

  const __u32 is_signed = fetch_either(&tally, &start_spec->measure, &spec->measure)->is_signed;
  if (work->field.state != VALUE_OK) {
    if (work->field.state == VALUE_UNREADABLE) work->met_unreadable = 1;
    return 0;
  }
  work->key.bucket = bucket_of(work->field.bits, is_signed);
  return add_to_row(slot, work->field.bits, is_signed);
}
