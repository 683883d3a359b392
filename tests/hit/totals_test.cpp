#include <gmock/gmock.h>

#include <cmath>

#include "query/made_up_sites.h"

namespace sdt::test {
namespace {

constexpr auto kTotals = Question::Answer::totals;

TEST(Totals, CountWhatAFullTableLeavesOutAndStartAfreshWhenTaken) {
  MadeUpRun run({.answer = kTotals, .keys = columns({"x"})},
                {made_up_marker("probe", {{"x", "int32"}})});
  for (int i = 0; i < HIT_MAX_ROWS + 5; ++i) run.hit(0, {number(i)});
  run.hit(0, {number(0)});
  const auto rows = run.take_totals();
  EXPECT_EQ(rows.size(), HIT_MAX_ROWS);
  for (const Row& row : rows) ASSERT_EQ(row.count, row.keys[0].bits == 0 ? 2U : 1U);
  EXPECT_EQ(run.losses().table_full, 5U);
  run.hit(0, {number(-1)});
  EXPECT_EQ(run.take_totals().size(), 1U);
}

TEST(Totals, LeaveWhatIsNoNumberOutOfAHistogram) {
  MadeUpRun run({.answer = kTotals, .measure = "x"}, {made_up_marker("probe", {{"x", "double"}})});
  for (const Value& value : {real(-0.5), real(NAN), Value{.state = Value::State::unreadable}}) {
    run.hit(0, {value});
  }
  const auto rows = run.take_totals();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].count, 1U);
  EXPECT_EQ(rows[0].histogram.sum().rounded(), -0.5);
  EXPECT_EQ(run.losses().unreadable, 2U);
}

TEST(Totals, OfASumStillCountAMatchWhoseValueCannotBeRead) {
  MadeUpRun run({.answer = kTotals, .measure = "x", .sums = true},
                {made_up_marker("probe", {{"x", "int32"}})});
  for (const Value& value : {number(-7), number(2), Value{.state = Value::State::unreadable}}) {
    run.hit(0, {value});
  }
  const auto rows = run.take_totals();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].count, 3U);
  EXPECT_EQ(rows[0].histogram.sum().digits(), "-5");
  EXPECT_EQ(run.losses().unreadable, 1U);
}

}  // namespace
}  // namespace sdt::test
