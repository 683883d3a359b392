// Texts stand as their hashes in the keys of rows and of starts.
#pragma once

#include "hit/hit.h"

HIT_INLINE uint64_t hit_mix(uint64_t bits) {
  bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
  return bits ^ bits >> 32;
}

HIT_CALLBACK long hit_hash_word(uint32_t index, struct hit* const* context) {
  struct hit* hit = *context;
  const uint32_t offset = hit->text_at + 8 * index;
  const uint8_t* bytes = hit_area(hit, offset);
  HIT_NEED(bytes);
  uint64_t word = ((const struct __attribute__((packed, may_alias)) { uint64_t w; }*)bytes)->w;
  const uint64_t left = hit->text_end - offset;
  if (left < 8) word &= (UINT64_C(1) << 8 * left) - 1;
  hit->hash = hit_mix(hit->hash ^ word);
  return HIT_LOOP_ON;
}

HIT_RARE uint64_t hit_hash_text(struct hit* hit, uint64_t word) {
  HIT_NEED(hit_uses(HIT_KEYS) && hit);
  hit->text_at = hit_text_offset(word);
  hit->text_end = hit->text_at + hit_text_size(word);
  hit->hash = hit_mix(hit_hash_seed(hit) + hit_text_size(word));
  HIT_LOOP((hit_text_size(word) + 7) / 8, hit_hash_word, &hit);
  return hit->hash;
}
