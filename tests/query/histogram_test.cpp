#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "query/made_up_sites.h"

namespace sdt::test {
namespace {

TEST(Histogram, PercentilesLieWithinOneBucketOfTheTruth) {
  std::mt19937_64 random(2);
  std::vector<std::int64_t> values(5000);
  std::vector<Value> hits;
  for (auto& value : values) {
    const auto shift = random() % 64;
    value = static_cast<std::int64_t>(random()) >> shift;
    hits.push_back(number(value));
  }
  const Histogram histogram = histogram_of("int64", hits);
  std::sort(values.begin(), values.end());
  EXPECT_EQ(histogram.min(), values.front());
  EXPECT_EQ(histogram.max(), values.back());
  for (int percent = 1; percent <= 100; ++percent) {
    const long double truth = values[values.size() * percent / 100 - 1];
    EXPECT_LE(std::fabs(histogram.percentile(percent) - truth), std::fabs(truth) / 32) << percent;
  }
}

TEST(Histogram, HasASumOfMoreThan64Bits) {
  constexpr std::uint64_t kHuge = 0xf000000000000000;
  EXPECT_EQ(histogram_of("uint64", {{kHuge}, {kHuge + 17}}).sum().digits(), "34587645138205409297");
}

TEST(Histogram, MergesIntegersWithDoubles) {
  Histogram whole = histogram_of("int32", {number(3), number(100)});
  whole.merge(histogram_of("double", {real(3.5)}));
  EXPECT_EQ(whole.percentile(50), 3.5);
  EXPECT_EQ(whole.max(), 100);
}

}  // namespace
}  // namespace sdt::test
