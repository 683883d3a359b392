#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "report/values.h"

namespace sdt::test {
namespace {

TEST(Sums, OfIntegersAgreeWith128BitArithmetic) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 200; ++round) {
    __int128_t truth = 0;
    Histogram halves[2];
    for (int i = 0; i < 50; ++i) {
      const std::uint64_t bits = random();
      const bool is_signed = round % 2 == 0 || random() % 8 == 0;
      truth += is_signed ? __int128_t{static_cast<std::int64_t>(bits)} : __int128_t{bits};
      halves[i % 2].add(bits, {.is_signed = is_signed});
    }
    halves[0].merge(halves[1]);
    EXPECT_EQ(sum_text(halves[0].sum()), fmt::format("{}", truth));
  }
}

TEST(Sums, OfDoublesCancelInAnyOrder) {
  std::mt19937_64 random(4);
  for (const double rest : {0.1, -5e-324, 1.7e308}) {
    std::vector<double> terms = {rest};
    while (terms.size() < 400) {
      const auto term = std::bit_cast<double>(random());
      if (std::isfinite(term)) terms.insert(terms.end(), {term, -term});
    }
    std::shuffle(terms.begin(), terms.end(), random);
    Histogram histogram;
    for (const double term : terms) {
      histogram.add(std::bit_cast<std::uint64_t>(term), {Kind::floating});
    }
    EXPECT_EQ(histogram.sum().rounded(), rest);
  }
}

}  // namespace
}  // namespace sdt::test
