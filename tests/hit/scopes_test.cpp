#include <gmock/gmock.h>

#include "query/made_up_sites.h"

namespace sdt::test {
namespace {

using Matches = std::vector<MadeUpRun::Match>;
enum { kStart, kEnd, kOtherEnd };

Question paired(Question question, const char* start = "made:start", const char* end = "made:end") {
  question.probes = {parse_description(start)};
  question.ends = {parse_description(end)};
  question.pairs = true;
  return question;
}

std::vector<RecordedSite> start_and_end() {
  return {made_up_marker("start", {{"id", "int32"}}), made_up_marker("end", {})};
}

TEST(Pairs, NestOnEachThreadAndCountWhatIsLeftOver) {
  MadeUpRun run(paired({}), start_and_end());
  run.hit(kEnd, {});
  run.hit(kStart, {number(1)});
  run.hit(kStart, {number(2)});
  run.hit(kStart, {number(3)}, 2);
  run.hit(kEnd, {});
  run.hit(kEnd, {});
  run.host.forget_starts(0);
  EXPECT_EQ(run.matches, (Matches{{2, 2}, {1, 4}}));
  EXPECT_EQ(run.losses(), (Losses{.unended = 1, .unstarted = 1}));
}

TEST(Pairs, ByFrameStayRightWhenAnExceptionSkipsReturns) {
  MadeUpRun run(
      paired({}, ":*:entry", ":*:return"),
      {made_up_function("f", SiteKind::entry, {{"depth", "int32"}}),
       made_up_function("f", SiteKind::exit, {}), made_up_function("g", SiteKind::exit, {})});
  run.hit(kStart, {number(1), number(900)});
  run.hit(kStart, {number(2), number(800)});
  run.hit(kStart, {number(3), number(700)});  // throws; depth 1 catches and calls again
  run.hit(kStart, {number(4), number(800)});
  run.hit(kOtherEnd, {number(700)});
  run.hit(kEnd, {number(800)});
  run.hit(kEnd, {number(900)});
  run.host.forget_starts(0);
  EXPECT_EQ(run.matches, (Matches{{4, 2}, {1, 6}}));
  EXPECT_EQ(run.losses(), (Losses{.unended = 2, .unstarted = 1}));
}

TEST(Pairs, KeepTheStartsStringAndTakeOtherNamesFromTheEnd) {
  MadeUpRun run(paired({.answer = Question::Answer::totals,
                        .filter = parse_filter("name ~ 'a*' && code == 7 && duration == 1"),
                        .keys = columns({"name", "end.name"})}),
                {made_up_marker("start", {{"name", "str"}}),
                 made_up_marker("end", {{"name", "str"}, {"code", "int32"}})});
  std::string buffer = "abc";
  run.hit(kStart, {text(buffer)});
  buffer = "xyz";
  run.hit(kEnd, {text(buffer), number(7)});
  const auto rows = run.take_totals();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].keys, (std::vector<KeyValue>{{.text = "abc"}, {.text = "xyz"}}));
}

TEST(Pairs, DropTheOldestStartWhenTheyNestTooDeeply) {
  MadeUpRun run(paired({}), start_and_end());
  for (int i = 0; i <= HIT_MAX_NESTING; ++i) run.hit(kStart, {number(i)});
  for (int i = 0; i <= HIT_MAX_NESTING; ++i) run.hit(kEnd, {});
  ASSERT_EQ(run.matches.size(), HIT_MAX_NESTING);
  EXPECT_EQ(run.matches.front(), (MadeUpRun::Match{HIT_MAX_NESTING, 1}));
  EXPECT_EQ(run.matches.back().first_arg, 1U);
  EXPECT_EQ(run.losses(), (Losses{.starts_full = 1, .unstarted = 1}));
}

}  // namespace
}  // namespace sdt::test
