// Numbers that are stored in a form that no value of a record has, made into doubles and integers.
#pragma once

#include "workspace.h"

// In the order of sdt::Encoding.
enum encoding {
  ENCODING_PLAIN,
  ENCODING_BINARY16,
  ENCODING_X87,
  ENCODING_BINARY128,
  ENCODING_INT128
};

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023, DOUBLE_INFINITE = 0x7ff };

// A binary float, with its fraction at the top of a word and without the leading 1.
struct float_parts {
  __u64 sign, exponent, infinite_exponent, fraction;
};

static __always_inline struct float_parts split_float(__u32 encoding, __u64 low, __u64 high) {
  if (encoding == ENCODING_BINARY16) {
    return (struct float_parts){low >> 15 & 1, low >> 10 & 0x1f, 0x1f, low << 54};
  }
  if (encoding == ENCODING_X87) {
    return (struct float_parts){high >> 15 & 1, high & 0x7fff, 0x7fff, low << 1};
  }
  // The last bit stands for all those that do not fit, which is enough for rounding.
  const __u64 fraction = high << 16 | low >> 48 | (low << 16 != 0);
  return (struct float_parts){high >> 63, high >> 48 & 0x7fff, 0x7fff, fraction};
}

// The nearest double. Fails for a number that is too great or too small for one.
static __always_inline int to_double(struct float_parts parts, __u64* bits) {
  __s64 exponent = parts.exponent - (parts.infinite_exponent >> 1) + DOUBLE_BIAS;
  *bits = parts.sign << 63;
  if (parts.exponent == parts.infinite_exponent) {
    *bits |= (__u64)DOUBLE_INFINITE << DOUBLE_FRACTION_BITS | (__u64)(parts.fraction != 0) << 51;
    return 1;
  }
  if (parts.exponent == 0) {
    if (parts.fraction == 0) return 1;
    // A subnormal binary16 is a normal double.
    for (int shifts = 0; shifts < 9 && parts.fraction >> 63 == 0; ++shifts) {
      parts.fraction <<= 1;
      --exponent;
    }
    parts.fraction <<= 1;
  }
  if (exponent <= 0 || exponent >= DOUBLE_INFINITE) return 0;
  __u64 magnitude = (__u64)exponent << DOUBLE_FRACTION_BITS | parts.fraction >> 12;
  magnitude += ((parts.fraction & 0xfff) + (magnitude & 1) + 0x7ff) >> 12;  // a tie goes to even
  *bits |= magnitude;
  return magnitude >> DOUBLE_FRACTION_BITS != DOUBLE_INFINITE;
}

// A function of its own, which the verifier goes through once.
__noinline int read_encoded(__u64 address, __u32 encoding, __u32 is_signed, __u64* bits) {
  __u64 words[2] = {0, 0};
  if (!bits || bpf_copy_from_user(words, encoding == ENCODING_BINARY16 ? 2 : sizeof words,
                                  (const void*)address) != 0) {
    return 0;
  }
  if (encoding != ENCODING_INT128)
    return to_double(split_float(encoding, words[0], words[1]), bits);
  *bits = words[0];
  return words[1] == (is_signed ? (__u64)((__s64)words[0] >> 63) : 0);
}
