// What a hit has on every platform that runs on a processor.
#pragma once

#include "hit/native/store.h"

struct hit_native {
  uint8_t* area;                   // null unless a program has needed it
  uint8_t* found;                  // a start's record
  struct hit_thread_node* thread;  // null until its first start or end
  hit_ref* thread_ref;             // where the tracer, and the next owner, find that
  uint32_t owner;                  // of its cells; not 0
};

// Past the limits' area_size: a string's NUL and one more byte, and the rest of a word.
enum { HIT_AREA_SLACK = 16 };
