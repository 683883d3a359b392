// The part of the platform that keeps counts and histograms.
#pragma once

#include "workspace.h"

static __always_inline int count_site(__u32 site) {
  const __u32 stripe = bpf_get_smp_processor_id() & (config.count_stripes - 1);
  const __u32 key = stripe * config.site_capacity + site;
  __u64* count = bpf_map_lookup_elem(&site_counts, &key);
  if (count) __sync_fetch_and_add(count, 1);
  return 1;
}

HIT_INLINE int hit_count_site(struct hit* hit) { return count_site(hit->site); }
HIT_INLINE uint64_t hit_hash_seed(const struct hit* hit) { return config.hash_seed; }
HIT_INLINE uint64_t hit_cell_owner(const struct hit* hit) { return 0; }

HIT_INLINE struct hit_question_state* hit_question_state(const struct hit* hit) {
  return &state.questions[hit_at_most(hit->question, HIT_MAX_QUESTIONS - 1)];
}

// The tracer waits for the workspace's lock. Nothing sleeps from here on, so it need not wait long.
HIT_INLINE uint32_t hit_enter_table(struct hit* hit) {
  return *(volatile __u64*)&hit_question_state(hit)->generation;
}
HIT_INLINE void hit_leave_table(struct hit* hit) {}
HIT_INLINE void hit_note_own_cell(struct hit* hit, struct hit_cell* cell, uint32_t generation) {}

static __always_inline void* table_of(__u32 generation) {
  return generation & 1 ? (void*)&odd_cells : (void*)&even_cells;
}

HIT_INLINE struct hit_cell* hit_find_cell(struct hit* hit, uint32_t generation, uint32_t keys) {
  struct workspace* work = workspace_at(hit->on.slot);
  return work ? bpf_map_lookup_elem(table_of(generation), &work->hit.key) : NULL;
}

struct announcement {
  struct workspace* work;
  __u32 subject;
};

// The record's header borrows the bytes before the text, and gives them back.
static long announce_key(__u32 turn, const struct announcement* announcement) {
  struct hit* hit = &announcement->work->hit;
  const __u64 index = hit_at_most(turn, HIT_MAX_KEYS - 1);
  if (!hit_has_text(hit->tags[index])) return LOOP_ON;
  const __u64 offset = hit_at_most(hit_text_offset(hit->values[index]), config.limits.area_size);
  const __u64 size = sizeof(struct hit_record) +
                     hit_at_most(hit_text_size(hit->values[index]), config.limits.string_size);
  struct hit_record* header = (struct hit_record*)(announcement->work->area + offset) - 1;
  const struct hit_record borrowed = *header;
  *header = (struct hit_record){hit_pack(HIT_RECORD_KEY_TEXT, announcement->subject), size,
                                hit->key.values[index]};
  if (!send(&key_texts, header, size)) hit->doubts |= HIT_LOST_KEY_TEXTS;
  *header = borrowed;
  return LOOP_ON;
}

HIT_INLINE int hit_insert_cell(struct hit* hit, uint32_t generation, uint32_t keys, int is_head) {
  const struct announcement announcement = {workspace_at(hit->on.slot),
                                            hit->question << 1 | (generation & 1)};
  if (!announcement.work) return 0;
  if (is_head) bpf_loop(keys, announce_key, (void*)&announcement, 0);
  if (hit->doubts & HIT_LOST_KEY_TEXTS) return 0;
  const struct hit_cell empty = {.min = UINT64_MAX};
  return bpf_map_update_elem(table_of(generation), &announcement.work->hit.key, &empty,
                             BPF_NOEXIST) == 0;
}
