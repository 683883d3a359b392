// Histograms with fixed log-linear buckets: 32 to each power of two, so a bucket is at most 1/32
// of its values wide, and whole numbers below 64 are exact.
#pragma once

#include <cstdint>
#include <vector>

#include "query/sum.h"

namespace sdt {

// What a source has gathered of integers.
struct IntegerBucket {
  std::uint64_t count = 0;
  // The 128-bit sum of the values, each plus 2^63 if they are signed.
  std::uint64_t sum = 0;
  std::uint64_t sum_high = 0;
  std::uint64_t min = 0;  // the bits of the least and the greatest value
  std::uint64_t max = 0;
};

// The same for finite doubles that share their sign and exponent.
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
