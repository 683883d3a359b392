#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "query/made_up_sites.h"
#include "report/values.h"

namespace sdt::test {
namespace {

TEST(Sums, OfIntegersAgreeWith128BitArithmetic) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 200; ++round) {
    __int128_t truth = 0;
    std::vector<Value> unsigned_and_signed[2];
    for (int i = 0; i < 50; ++i) {
      const std::uint64_t bits = random();
      const bool is_signed = round % 2 == 0 || random() % 8 == 0;
      truth += is_signed ? __int128_t{static_cast<std::int64_t>(bits)} : __int128_t{bits};
      unsigned_and_signed[is_signed].push_back({bits});
    }
    Histogram all = histogram_of("uint64", unsigned_and_signed[0]);
    all.merge(histogram_of("int64", unsigned_and_signed[1]));
    EXPECT_EQ(sum_text(all.sum()), fmt::format("{}", truth));
  }
}

TEST(Sums, OfDoublesCancelInAnyOrder) {
  std::mt19937_64 random(4);
  for (const double rest : {0.1, -5e-324, 1.7e308}) {
    std::vector<Value> terms = {real(rest)};
    while (terms.size() < 400) {
      const auto term = std::bit_cast<double>(random());
      if (std::isfinite(term)) terms.insert(terms.end(), {real(term), real(-term)});
    }
    std::shuffle(terms.begin(), terms.end(), random);
    EXPECT_EQ(histogram_of("double", terms).sum().rounded(), rest);
  }
}

}  // namespace
}  // namespace sdt::test
