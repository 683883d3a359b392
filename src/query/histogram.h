// Histograms with fixed log-linear buckets: 32 to each power of two, so a bucket is at most 1/32
// of its values wide, and whole numbers below 64 are exact.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "query/sum.h"
#include "site/argument.h"

namespace sdt {

constexpr unsigned kSubBucketBits = 5;

// From -1888 to 1919, in the order of the values.
constexpr std::int32_t integer_bucket(std::uint64_t bits, bool is_signed) {
  const bool negative = is_signed && static_cast<std::int64_t>(bits) < 0;
  const std::uint64_t magnitude = negative ? 0 - bits : bits;
  const int shift = 63 - std::countl_zero(magnitude | (1U << kSubBucketBits)) - kSubBucketBits;
  const auto index = static_cast<std::int32_t>((shift << kSubBucketBits) + (magnitude >> shift));
  return negative ? -index : index;
}

// What an engine that sorts integers into buckets by itself has gathered in one of them.
struct IntegerBucket {
  std::int32_t index = 0;  // integer_bucket()
  std::uint64_t count = 0;
  // The 128-bit sum of the values, each plus 2^63 if they are signed.
  std::uint64_t sum = 0;
  std::uint64_t sum_high = 0;
  std::uint64_t min = 0;  // the bits of the least and the greatest value
  std::uint64_t max = 0;
};

// The same for finite doubles that share their sign, exponent and first kSubBucketBits of fraction.
struct FloatBucket {
  std::uint64_t count = 0;
  // The 128-bit sum of the values' bits.
  std::uint64_t sum = 0;
  std::uint64_t sum_high = 0;
  std::uint64_t min = 0;  // the bits of the values of least and of greatest magnitude
  std::uint64_t max = 0;
};

class Histogram {
 public:
  // A long double holds every int64, uint64 and double exactly.
  using Number = long double;
  struct Bucket {
    std::int32_t index = 0;
    std::uint64_t count = 0;
    Number min = 0;
    Number max = 0;
  };

  // False, and nothing is added, for a NaN or an infinity.
  bool add(std::uint64_t bits, Type type);
  void add(const IntegerBucket& bucket, bool is_signed);
  void add(const FloatBucket& bucket);
  void merge(const Histogram& other);

  // Those that hold something, in the order of their values.
  [[nodiscard]] const std::vector<Bucket>& buckets() const { return buckets_; }
  [[nodiscard]] bool holds_only_integers() const { return only_integers_; }
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] const Sum& sum() const { return sum_; }
  // These need a histogram that is not empty.
  [[nodiscard]] Number min() const { return buckets_.front().min; }
  [[nodiscard]] Number max() const { return buckets_.back().max; }
  [[nodiscard]] Number mean() const { return sum_.rounded() / count(); }
  // By nearest rank; within one bucket's width of the truth.
  [[nodiscard]] Number percentile(double percent) const;

 private:
  void use_floating_buckets();
  void merge(const Bucket& bucket);
  void add_bucket(const Bucket& bucket);

  std::vector<Bucket> buckets_;
  Sum sum_;
  bool only_integers_ = true;
};

}  // namespace sdt
