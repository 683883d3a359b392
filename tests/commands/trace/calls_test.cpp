// The latency of calls that do not simply return: tail calls, and Go's.
#include "commands/trace/measured_times.h"

namespace sdt::test {
namespace {

using testing::IsEmpty;

Result time_calls(const Command& tracer, const Scratch& scratch, const std::string& function) {
  scratch.copy(fixture("questions/libtails_library.so"));
  return run(tracer + Command{"-e", "tails:" + function + ":entry", "--latency", "return",
                              "--events", "--json", "--",
                              scratch.copy(fixture("questions/tails"))});
}

TEST_P(Questions, TailCallsAreTimedToTheRealReturnWhichGivesTheResult) {
  for (const char* function : {"direct", "through_plt"}) {
    const Result result = time_calls(tracer({}), scratch_, function);
    const auto pairs = records(result, "event");
    EXPECT_EQ(column(pairs, "/end/args/retval"), "[7,8,9]") << result;
    for (const Json& pair : pairs) EXPECT_GE(pair["duration"], 20'000'000);
    EXPECT_THAT(records(result, "lost"), IsEmpty());
  }
}

TEST_P(Questions, TailCallsThroughAPointerAreCountedAndLeftOut) {
  const Result result = time_calls(tracer({}), scratch_, "through_pointer");
  EXPECT_THAT(records(result, "event"), IsEmpty());
  EXPECT_EQ(column(records(result, "lost"), "/reason"), R"(["tail_call"])");
  EXPECT_EQ(column(records(result, "lost"), "/count"), "[3]");
}

TEST_P(Questions, TailCallsThatThrowMakeNoPairWithALaterReturn) {
  const Result result = time_calls(tracer({}), scratch_, "sometimes_thrown");
  EXPECT_EQ(column(records(result, "event"), "/args/n"), "[0,2]") << result;
  EXPECT_EQ(column(records(result, "event"), "/end/args/retval"), "[7,9]");
  EXPECT_EQ(column(records(result, "lost"), "/count"), "[1]");
}

TEST(GoCalls, PairByGoroutineThroughStackGrowthAndCountOnce) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("go");
  const Scratch scratch;
  const std::string program = scratch / "sleeper";
  output_of({"go", "build", "-o", program, source_path("fixtures/questions/sleeper.go")},
            {.env = {"GOCACHE=" + scratch / "cache", "CGO_ENABLED=0"}});
  const Command trace = {tool("sdt-trace"), "--json", "-e", "sleeper:main.handle:entry"};
  const Result result = run(trace + Command{"--latency", "return", "--events", "--", program});
  expect_measured_times(records(result, "event"), result.err, 40);
  EXPECT_THAT(records(result, "lost"), IsEmpty());
  EXPECT_EQ(column(records(run(trace + Command{"--count", "--", program}), "count"), "/count"),
            "[40]");

  const auto inside =
      records(run({tool("sdt-trace"), "--json", "-e", "sleeper:main.grow:entry", "--during",
                   "sleeper:main.handle:entry", "--by", "during.arg1", "--", program}),
              "count");
  ASSERT_EQ(inside.size(), 40U);
  for (const Json& row : inside) EXPECT_EQ(row["count"], 201);
}

}  // namespace
}  // namespace sdt::test
