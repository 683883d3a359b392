// Numbers that are stored in a form that no value has, made into doubles and integers. Neither BPF
// nor the agent may use floating-point instructions.
#pragma once

#include "hit/hit.h"

// The first five are in the order of sdt::Encoding.
enum hit_encoding {
  HIT_PLAIN,
  HIT_BINARY16,
  HIT_X87,
  HIT_BINARY128,
  HIT_INT128,
  HIT_BINARY32,
};

enum { HIT_FRACTION_BITS = 52, HIT_DOUBLE_BIAS = 1023, HIT_INFINITE = 0x7ff };

// A binary float, with its fraction at the top of a word and without the leading 1.
struct hit_float {
  uint64_t sign, exponent, infinite_exponent, fraction;
};

HIT_INLINE struct hit_float hit_split_float(uint32_t encoding, uint64_t low, uint64_t high) {
  if (encoding == HIT_BINARY16) {
    return (struct hit_float){low >> 15 & 1, low >> 10 & 0x1f, 0x1f, low << 54};
  }
  if (encoding == HIT_BINARY32) {
    return (struct hit_float){low >> 31 & 1, low >> 23 & 0xff, 0xff, low << 41};
  }
  if (encoding == HIT_X87) {
    return (struct hit_float){high >> 15 & 1, high & 0x7fff, 0x7fff, low << 1};
  }
  // The last bit stands for all those that do not fit, which is enough for rounding.
  const uint64_t fraction = high << 16 | low >> 48 | (low << 16 != 0);
  return (struct hit_float){high >> 63, high >> 48 & 0x7fff, 0x7fff, fraction};
}

// The nearest double. Fails for a number that is too great or too small for one.
HIT_INLINE int hit_to_double(struct hit_float parts, uint64_t* bits) {
  int64_t exponent = (int64_t)(parts.exponent - (parts.infinite_exponent >> 1)) + HIT_DOUBLE_BIAS;
  *bits = parts.sign << 63;
  if (parts.exponent == parts.infinite_exponent) {
    *bits |= (uint64_t)HIT_INFINITE << HIT_FRACTION_BITS | (uint64_t)(parts.fraction != 0) << 51;
    return 1;
  }
  if (parts.exponent == 0) {
    if (parts.fraction == 0) return 1;
    // A subnormal number of a narrower type is a normal double.
    const int64_t top_bit = (hit_integer_bucket(parts.fraction, 0) >> HIT_SUB_BUCKET_BITS) + 4;
    parts.fraction = parts.fraction << ((63 - top_bit) & 63) << 1;
    exponent -= 63 - top_bit;
  }
  if (exponent <= 0 || exponent >= HIT_INFINITE) return 0;
  uint64_t magnitude = (uint64_t)exponent << HIT_FRACTION_BITS | parts.fraction >> 12;
  magnitude += ((parts.fraction & 0xfff) + (magnitude & 1) + 0x7ff) >> 12;  // a tie goes to even
  *bits |= magnitude;
  return magnitude >> HIT_FRACTION_BITS != HIT_INFINITE;
}

// Fails for a number that does not fit.
HIT_RARE int hit_narrow(uint32_t encoding, uint32_t kind, uint64_t low, uint64_t high,
                        uint64_t* bits) {
  HIT_NEED(bits);
  if (encoding != HIT_INT128) return hit_to_double(hit_split_float(encoding, low, high), bits);
  *bits = low;
  return high == (kind == HIT_SIGNED ? (uint64_t)((int64_t)low >> 63) : 0);
}
