#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "query/made_up_sites.h"

namespace sdt::test {
namespace {

using Matches = std::vector<MadeUpRun::Match>;
using Answer = Question::Answer;

TEST(Pairs, NestOnEachThreadAndCountWhatIsLeftOver) {
  MadeUpRun run({.pairs = true});
  const SitePlan& start = run.site("start", {{"id", "int32"}}, Role::start);
  const SitePlan& end = run.site("end", {}, Role::end);
  run.hit(end, {});
  run.hit(start, {number(1)});
  run.hit(start, {number(2)});
  run.hit(start, {number(3)}, 2);
  run.hit(end, {});
  run.hit(end, {});
  run.evaluator.finish();
  EXPECT_EQ(run.matches, (Matches{{2, 2}, {1, 4}}));
  EXPECT_EQ(run.evaluator.losses(), (Losses{.unended = 1, .unstarted = 1}));
}

TEST(Pairs, ByFrameStayRightWhenAnExceptionSkipsReturns) {
  MadeUpRun run({.pairs = true});
  const SitePlan& entry = run.site("entry", {{"depth", "int32"}}, Role::start, Pairing::by_frame);
  const SitePlan& exit = run.site("return", {}, Role::end, Pairing::by_frame);
  SitePlan& other_exit = run.site("return", {}, Role::end, Pairing::by_frame);
  other_exit.pair_group = 1;
  run.hit(entry, {number(1)}, 1, 900);
  run.hit(entry, {number(2)}, 1, 800);
  run.hit(entry, {number(3)}, 1, 700);  // throws; depth 1 catches and calls again
  run.hit(entry, {number(4)}, 1, 800);
  run.hit(other_exit, {}, 1, 700);
  run.hit(exit, {}, 1, 800);
  run.hit(exit, {}, 1, 900);
  run.evaluator.finish();
  EXPECT_EQ(run.matches, (Matches{{4, 2}, {1, 6}}));
  EXPECT_EQ(run.evaluator.losses(), (Losses{.unended = 2, .unstarted = 1}));
}

TEST(Pairs, KeepTheStartsStringAndTakeOtherNamesFromTheEnd) {
  MadeUpRun run({.answer = Answer::count,
                 .filter = parse_filter("name ~ 'a*' && code == 7 && duration == 1"),
                 .keys = {"name", "end.name"},
                 .pairs = true});
  const SitePlan& start = run.site("start", {{"name", "str"}}, Role::start);
  const SitePlan& end = run.site("end", {{"name", "str"}, {"code", "int32"}}, Role::end);
  std::string buffer = "abc";
  run.hit(start, {text(buffer)});
  buffer = "xyz";
  run.hit(end, {text(buffer), number(7)});
  const auto rows = run.evaluator.take_totals();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].keys, (std::vector<KeyValue>{{.text = "abc"}, {.text = "xyz"}}));
}

TEST(Pairs, DropTheOldestStartsWhenThereAreTooMany) {
  MadeUpRun run({.pairs = true});
  const SitePlan& start = run.site("start", {{"id", "int32"}}, Role::start);
  const SitePlan& end = run.site("end", {}, Role::end);
  for (std::size_t i = 0; i <= kMaxNesting; ++i) run.hit(start, {number(i)});
  EXPECT_EQ(run.evaluator.losses().starts_full, 1U);
  run.hit(end, {});
  const std::uint32_t last = kMaxOpenStarts;
  for (std::uint32_t tid = 2; tid <= last; ++tid) run.hit(start, {number(tid)}, tid);
  run.hit(end, {}, 2);
  run.hit(end, {}, last);
  EXPECT_EQ(run.matches, (Matches{{kMaxNesting, 1}, {last, 2}}));
  run.evaluator.finish();
  const Losses losses = run.evaluator.losses();
  EXPECT_EQ(losses.unended + losses.starts_full + 2, kMaxNesting + last);
}

TEST(Totals, CountWhatAFullTableLeavesOutAndStartAfreshWhenTaken) {
  MadeUpRun run({.answer = Answer::count, .keys = {"x"}});
  const SitePlan& site = run.site("probe", {{"x", "int32"}});
  for (std::size_t i = 0; i < kMaxRows + 5; ++i) run.hit(site, {number(i)});
  run.hit(site, {number(0)});
  const auto rows = run.evaluator.take_totals();
  EXPECT_EQ(rows.size(), kMaxRows);
  EXPECT_EQ(rows[0].count, 2U);
  EXPECT_EQ(run.evaluator.losses().table_full, 5U);
  run.hit(site, {number(-1)});
  EXPECT_EQ(run.evaluator.take_totals().size(), 1U);
}

TEST(Totals, LeaveWhatIsNoNumberOutOfAHistogram) {
  MadeUpRun run({.answer = Answer::histogram, .measure = "x"});
  const SitePlan& site = run.site("probe", {{"x", "double"}});
  for (const Value& value : {real(-0.5), real(NAN), Value{.state = Value::State::unreadable}}) {
    run.hit(site, {value});
  }
  const auto rows = run.evaluator.take_totals();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].count, 1U);
  EXPECT_EQ(rows[0].histogram.sum().rounded(), -0.5);
  EXPECT_EQ(run.evaluator.losses().unreadable, 2U);
}

TEST(Histogram, PercentilesLieWithinOneBucketOfTheTruth) {
  std::mt19937_64 random(2);
  std::vector<std::int64_t> values(5000);
  Histogram histogram;
  for (auto& value : values) {
    const auto shift = random() % 64;
    value = static_cast<std::int64_t>(random()) >> shift;
    histogram.add(value, {.is_signed = true});
  }
  std::sort(values.begin(), values.end());
  EXPECT_EQ(histogram.min(), values.front());
  EXPECT_EQ(histogram.max(), values.back());
  for (int percent = 1; percent <= 100; ++percent) {
    const long double truth = values[values.size() * percent / 100 - 1];
    EXPECT_LE(std::fabs(histogram.percentile(percent) - truth), std::fabs(truth) / 32) << percent;
  }
}

TEST(Histogram, TakesASumOf128BitsFromAnEngine) {
  constexpr std::uint64_t kHuge = 0xf000000000000000;
  Histogram histogram;
  histogram.add(IntegerBucket{.index = integer_bucket(kHuge, false),
                              .count = 2,
                              .sum = kHuge + kHuge + 17,
                              .sum_high = 1,
                              .min = kHuge,
                              .max = kHuge + 17},
                false);
  EXPECT_EQ(histogram.sum().digits(), "34587645138205409297");
}

TEST(Histogram, MergesIntegersWithDoubles) {
  Histogram whole;
  whole.add(3, {});
  whole.add(100, {});
  Histogram fractions;
  fractions.add(real(3.5).bits, {Kind::floating});
  whole.merge(fractions);
  EXPECT_EQ(whole.percentile(50), 3.5);
  EXPECT_EQ(whole.max(), 100);
}

}  // namespace
}  // namespace sdt::test
