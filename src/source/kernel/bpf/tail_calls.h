// A return probe at a tail call waits, by its frame, until the callee returns.
#pragma once

#include "tasks.h"
#include "workspace.h"

static struct waiting_calls no_calls;

static __always_inline struct hit_place place_of_frame(__u64 frame) {
  return (struct hit_place){.owner = current_process(), .position = frame};
}

// At a waypoint that is on these `ways`. `call` is the hit itself, if it is to wait. Gives 0 where
// there is no room for that.
__noinline int pass_waypoint(__u64 frame, __u32 ways, const struct waiting_call* call) {
  if (!hit_uses(HIT_TAIL_CALLS) || !call) return 0;
  const struct hit_place place = place_of_frame(frame);
  struct waiting_calls* waiting = bpf_map_lookup_elem(&tail_calls, &place);
  if (waiting && (ways & HIT_WAY_ENTERS)) {
    if (!waiting->is_jumping) waiting->count = 0;  // an exception has ended them
    waiting->is_jumping = 0;
  }
  if (!waiting && call->address != 0) {
    bpf_map_update_elem(&tail_calls, &place, &no_calls, BPF_ANY);
    waiting = bpf_map_lookup_elem(&tail_calls, &place);
  }
  if (!waiting) return call->address == 0;
  if (ways & HIT_WAY_JUMPS) waiting->is_jumping = 1;
  const __u64 count = hit_at_most(waiting->count, HIT_MOST_TAIL_CALLS);
  if (call->address == 0 || count >= HIT_MOST_TAIL_CALLS) return call->address == 0;
  waiting->calls[count] = *call;
  waiting->count = count + 1;
  return 1;
}

// Takes the latest call that waits in the frame.
__noinline int resume_call(__u64 frame, struct waiting_call* call) {
  if (!hit_uses(HIT_TAIL_CALLS) || !call) return 0;
  const struct hit_place place = place_of_frame(frame);
  struct waiting_calls* waiting = bpf_map_lookup_elem(&tail_calls, &place);
  if (!waiting || waiting->count == 0) return 0;
  waiting->is_jumping = 0;
  *call = waiting->calls[hit_at_most(--waiting->count, HIT_MOST_TAIL_CALLS - 1)];
  return 1;
}
