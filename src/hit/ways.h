// What passing a waypoint tells of the hits that follow it; see Waypoint in site/site.h.
#pragma once

enum hit_way {
  HIT_WAY_LOOPS = 1,       // a jump back to a function's first instruction
  HIT_WAY_JOINS = 2,       // a jump into the middle of another function
  HIT_WAY_FRESH_CALL = 4,  // the entry of such a function
  HIT_WAY_TAIL_SHIFT = 3,  // from here on, a bit for each TailWay
  HIT_WAY_ENTERS = 8,
  HIT_WAY_JUMPS = 16,
  HIT_WAY_ESCAPES = 32,
  HIT_WAY_RETURNS = 64,
  // These hold whether or not the branch at the waypoint is taken.
  HIT_WAYS_OF_ENTRIES = HIT_WAY_FRESH_CALL | HIT_WAY_ENTERS,
};

enum { HIT_MOST_TAIL_CALLS = 8 };  // that wait in one frame
