// Waypoints: what tells a call from a turn of a loop, and lets a return wait for its tail call.
#pragma once

#include "calls_in_hand.h"

static inline const struct hit_step* program_of(const struct sdt_site* site) {
  return (const struct hit_step*)(site + 1);
}

static inline const struct sdt_site* next_stop(const struct sdt_site* site) {
  return site->next != 0 ? (const struct sdt_site*)((const uint8_t*)site + site->next) : NULL;
}

static inline bool awaits_return(const struct sdt_site* site) {
  return site->shortcut != SDT_WAYPOINT && (program_of(site)->flags & HIT_AWAITS_RETURN);
}

static inline bool take_mark(struct sdt_slot* slot, uint64_t frame, uint32_t way) {
  for (size_t i = 0; i < SDT_MARKS; ++i) {
    if (slot->marks[i] != frame + way) continue;
    slot->marks[i] = 0;
    return true;
  }
  return false;
}

// In place of none, or else of the deepest, whose frame is the likeliest to be gone.
static inline void set_mark(struct sdt_slot* slot, uint64_t frame, uint32_t way) {
  size_t deepest = 0;
  take_mark(slot, frame, way);
  for (size_t i = 1; i < SDT_MARKS; ++i) {
    if (slot->marks[i] < slot->marks[deepest]) deepest = i;
  }
  slot->marks[deepest] = frame + way;
}

static inline struct waiting_calls* waiting_entry(struct calls_in_hand* calls, uint64_t frame,
                                                  uint32_t turn) {
  const uint64_t home = frame * UINT64_C(0x9e3779b97f4a7c15) >> (64 - WAITING_FRAME_BITS);
  return &calls->waiting[(home + turn) % (1 << WAITING_FRAME_BITS)];
}

static inline struct waiting_calls* find_waiting(struct calls_in_hand* calls, uint64_t frame) {
  for (uint32_t turn = 0; calls && calls->waiting_count > 0 && turn < WAITING_FRAMES_TRIED;
       ++turn) {
    struct waiting_calls* entry = waiting_entry(calls, frame, turn);
    if (entry->frame == frame && entry->count > 0) return entry;
  }
  return NULL;
}

static inline void drop_waiting(struct calls_in_hand* calls, struct waiting_calls* waiting) {
  calls->waiting_count -= waiting->count;
  waiting->count = 0;
}

// Frames that exceptions have left pile up, so where all are in use the deepest makes way.
static inline struct waiting_calls* add_waiting(struct hit* hit, struct calls_in_hand* calls,
                                                uint64_t frame) {
  struct waiting_calls* best = waiting_entry(calls, frame, 0);
  for (uint32_t turn = 1; turn < WAITING_FRAMES_TRIED && best->count > 0; ++turn) {
    struct waiting_calls* entry = waiting_entry(calls, frame, turn);
    if (entry->count == 0 || entry->frame < best->frame) best = entry;
  }
  for (uint32_t i = 0; i < best->count; ++i) hit_lose(hit, best->question, HIT_LOST_TAIL_CALLS);
  drop_waiting(calls, best);
  best->frame = frame;
  return best;
}

// `call` is the first stop of this hit that is to wait, if any is. Gives the calls that end here.
static inline struct waiting_calls* pass_waypoint(struct writer* writer, struct hit* hit,
                                                  uint32_t ways, uint64_t frame,
                                                  const struct sdt_site* call) {
  struct calls_in_hand* calls = call ? own_calls(writer) : writer->calls;
  struct waiting_calls* waiting = find_waiting(calls, frame);
  if (waiting && (ways & HIT_WAY_ENTERS)) {
    if (!waiting->is_jumping) drop_waiting(calls, waiting);  // an exception has ended them
    waiting->is_jumping = false;
  }
  if (call && calls && !waiting) waiting = add_waiting(hit, calls, frame);
  if (call && (!waiting || waiting->count == HIT_MOST_TAIL_CALLS)) {
    hit_lose(hit, program_of(call)->detail, HIT_LOST_TAIL_CALLS);
  } else if (call) {
    waiting->question = program_of(call)->detail;
    waiting->stops[waiting->count] = call;
    ++waiting->count;
    ++calls->waiting_count;
  }
  if (waiting && (call || (ways & HIT_WAY_JUMPS))) waiting->is_jumping = ways & HIT_WAY_JUMPS;
  return ways & (HIT_WAY_ESCAPES | HIT_WAY_RETURNS) ? waiting : NULL;
}
