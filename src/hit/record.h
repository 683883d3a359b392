// What a source hands over. Each is a whole number of 64-bit words, and starts with this header.
//
// A hit goes on with a tag for each of its values, padded to a word, then a word for each value,
// then the bytes that its texts point into.
#pragma once

#include <stdint.h>

enum hit_record_kind {
  HIT_RECORD_HIT,       // `subject` is a site, as in the next two
  HIT_RECORD_UNJUDGED,  // the host must apply the filter, and do the adding up
  HIT_RECORD_UNENDED,   // a start that will get no end
  // Whose hits follow. `time` is pid << 32 | tid, and `subject` counts the records lost so far.
  HIT_RECORD_THREAD,
  HIT_RECORD_THREAD_END,  // `time` is the same
  // `time` is the hash that stands for the text that follows. `subject` is a question << 1, plus
  // the last bit of a generation.
  HIT_RECORD_KEY_TEXT,
  HIT_RECORD_STACK,        // `time` is the number that stands for the words that follow
  HIT_RECORD_THREAD_NAME,  // `time` is pid << 32 | tid; its name and its process's follow
  // In the agent's queues; see its shared.h.
  HIT_RECORD_OWNER,
  HIT_RECORD_BASE,
  HIT_RECORD_LINK,
  HIT_RECORD_LINK_AFTER_GAP,
};

enum { HIT_FIELD_BITS = 24, HIT_FIELD_MASK = (1 << HIT_FIELD_BITS) - 1 };

struct hit_record {
  uint32_t tag;    // kind << 24 | subject
  uint32_t shape;  // values << 24 | bytes, with this header
  uint64_t time;
};

static inline uint32_t hit_pack(uint32_t high, uint32_t low) {
  return high << HIT_FIELD_BITS | low;
}
static inline uint32_t hit_high(uint32_t packed) { return packed >> HIT_FIELD_BITS; }
static inline uint32_t hit_low(uint32_t packed) { return packed & HIT_FIELD_MASK; }

enum { HIT_MAX_VALUES = 64, HIT_NAME_SIZE = 16 };

enum hit_state {
  HIT_ABSENT,  // the site has no such value
  HIT_READ,
  HIT_CUT,  // a text of which only the beginning was kept
  HIT_UNREADABLE,
  HIT_FORBIDDEN,  // the target's sandbox does not allow the system call that would read it
};

// The word of a text that was read is its offset << 32 | its size, and else its address.
enum hit_kind { HIT_UNSIGNED, HIT_SIGNED, HIT_BOOLEAN, HIT_FLOAT, HIT_DOUBLE, HIT_TEXT };

// A value's tag is its state, its kind, and whether it is what the user means only once the host
// has worked on it.
enum { HIT_STATE_MASK = 7, HIT_KIND_SHIFT = 3, HIT_FOR_HOST = 0x40 };

// The word of a value that was not read may be this, plus the number of the step that is to blame.
#define HIT_FAILED_STEP UINT64_C(0xfa11ed0000000000)
static inline uint32_t hit_failed_step(uint64_t word) {
  return word - HIT_FAILED_STEP <= 0xff ? (uint8_t)word : 0;
}

static inline uint8_t hit_tag(uint32_t state, uint32_t kind) {
  return (uint8_t)(state | kind << HIT_KIND_SHIFT);
}
static inline uint32_t hit_state_of(uint32_t tag) { return tag & HIT_STATE_MASK; }
static inline uint32_t hit_kind_of(uint32_t tag) { return tag >> HIT_KIND_SHIFT & 7; }
static inline int hit_was_read(uint32_t tag) { return hit_state_of(tag) - HIT_READ < 2; }
static inline int hit_has_text(uint32_t tag) {
  return hit_was_read(tag) && hit_kind_of(tag) == HIT_TEXT;
}

static inline uint64_t hit_text_word(uint64_t offset, uint32_t size) { return offset << 32 | size; }
static inline uint32_t hit_text_offset(uint64_t word) { return (uint32_t)(word >> 32); }
static inline uint32_t hit_text_size(uint64_t word) { return (uint32_t)word; }

static inline uint32_t hit_whole_words(uint32_t bytes) { return (bytes + 7) & ~7U; }
// Where a hit's words and its texts begin.
static inline uint32_t hit_words_at(uint32_t values) {
  return (uint32_t)sizeof(struct hit_record) + hit_whole_words(values);
}
static inline uint32_t hit_texts_at(uint32_t values) { return hit_words_at(values) + 8 * values; }
enum { HIT_MAX_HEAD = 16 + 9 * HIT_MAX_VALUES };
