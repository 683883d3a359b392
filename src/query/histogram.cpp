#include "query/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "hit/tables.h"

namespace sdt {
namespace {

constexpr int kFractionBits = 52;

Histogram::Number integer_value(std::uint64_t bits, bool is_signed) {
  if (is_signed) return static_cast<std::int64_t>(bits);
  return bits;
}

// A double's sign, exponent and first bits of fraction.
std::int32_t floating_bucket(double value) {
  const auto index = static_cast<std::int32_t>(std::bit_cast<std::uint64_t>(std::fabs(value)) >>
                                               (kFractionBits - HIT_SUB_BUCKET_BITS));
  return value < 0 ? -index : index;
}

}  // namespace

void Histogram::add(const IntegerBucket& bucket, bool is_signed) {
  if (bucket.count == 0) return;
  merge({hit_integer_bucket(bucket.min, is_signed ? 1 : 0), bucket.count,
         integer_value(bucket.min, is_signed), integer_value(bucket.max, is_signed)});
  sum_.add_integer(bucket.sum, false);
  sum_.add_integer(bucket.sum_high, false, 64);
  if (is_signed) sum_.add_integer(bucket.count, true, 63);
}

void Histogram::add(const FloatBucket& bucket) {
  if (bucket.count == 0) return;
  const auto inner = std::bit_cast<double>(bucket.min);
  const auto outer = std::bit_cast<double>(bucket.max);
  use_floating_buckets();
  add_bucket(
      {floating_bucket(inner), bucket.count, std::min(inner, outer), std::max(inner, outer)});

  // Each value's bits are its significand plus `head` * 2^52, and `head` is the same for all.
  const bool is_negative = std::signbit(inner);
  const int exponent = static_cast<int>(bucket.min >> kFractionBits) & 0x7ff;
  const std::uint64_t head = (bucket.min >> kFractionBits) - (exponent != 0 ? 1 : 0);
  const int scale = std::max(exponent, 1) - 1023 - kFractionBits;
  sum_.add_floating(bucket.sum, is_negative, scale);
  sum_.add_floating(bucket.sum_high, is_negative, scale + 64);
  sum_.add_floating(head * (bucket.count & UINT32_MAX), !is_negative, scale + kFractionBits);
  sum_.add_floating(head * (bucket.count >> 32), !is_negative, scale + kFractionBits + 32);
}

void Histogram::merge(const Histogram& other) {
  if (!other.only_integers_) use_floating_buckets();
  for (const Bucket& bucket : other.buckets_) merge(bucket);
  sum_ += other.sum_;
}

// The two schemes have the same boundaries, so a bucket of integers fits in one of doubles.
void Histogram::use_floating_buckets() {
  if (!only_integers_) return;
  only_integers_ = false;
  for (const Bucket& bucket : std::exchange(buckets_, {})) merge(bucket);
}

void Histogram::merge(const Bucket& bucket) {
  if (only_integers_) return add_bucket(bucket);
  Bucket renumbered = bucket;
  renumbered.index = floating_bucket(static_cast<double>(bucket.min));
  add_bucket(renumbered);
}

void Histogram::add_bucket(const Bucket& bucket) {
  const auto place =
      std::lower_bound(buckets_.begin(), buckets_.end(), bucket.index,
                       [](const Bucket& each, std::int32_t index) { return each.index < index; });
  if (place == buckets_.end() || place->index != bucket.index) {
    buckets_.insert(place, bucket);
    return;
  }
  place->count += bucket.count;
  place->min = std::min(place->min, bucket.min);
  place->max = std::max(place->max, bucket.max);
}

std::uint64_t Histogram::count() const {
  std::uint64_t total = 0;
  for (const Bucket& bucket : buckets_) total += bucket.count;
  return total;
}

Histogram::Number Histogram::percentile(double percent) const {
  // In millionths, so that 99.9% of 1000 is rank 999 and not a hair more.
  const Number share = std::round(percent * 1e4);
  auto rank = std::max<std::uint64_t>(1, std::ceil(share * count() / 1e6L));
  for (const Bucket& bucket : buckets_) {
    if (rank > bucket.count) {
      rank -= bucket.count;
      continue;
    }
    if (rank == 1) return bucket.min;
    const Number value = bucket.min + (bucket.max - bucket.min) * (rank - 1) / (bucket.count - 1);
    return only_integers_ ? std::round(value) : value;
  }
  return max();
}

}  // namespace sdt
