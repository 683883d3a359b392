#include <map>

#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

// Lets the program run on for a while after a probe is off.
Result burn(const Command& command, const std::string& answer, const std::string& last_off) {
  Child child(command);
  EXPECT_TRUE(eventually(
      [&] { return try_read_file(answer).value_or("").find(last_off) != std::string::npos; }));
  ::usleep(500'000);
  return child.finish();
}

TEST_P(Questions, ABudgetTurnsOffAHotFunctionAndMarksItsCount) {
  const std::string answer = scratch_ / "answer";
  const Result result =
      burn(tracer({"-e", "spiky:hot:*", "-e", "spiky:cold:*", "--count", "--budget", "5", "--json",
                   "-o", answer, "--", scratch_.copy(fixture("questions/spiky")), "burn"}),
           answer, "spiky:hot:return");
  EXPECT_THAT(result.err,
              testing::ContainsRegex(R"(are off from [0-9.]+s on: spiky:hot \([0-9]+/s\))"));
  const long turns = std::stol(lines(result.out).at(1));
  const auto off = records(read_file(answer), "off");
  ASSERT_EQ(column(off, "/probe"), R"(["spiky:hot:entry","spiky:hot:return"])");
  for (const Json& row : records(read_file(answer), "count")) {
    const bool is_cold = row["probe"].get<std::string>().starts_with("spiky:cold");
    EXPECT_EQ(row.value("off_since", Json()), is_cold ? Json() : off[0]["time"]);
    // One hit may be counted twice or not at all, as the kernel's links change.
    EXPECT_TRUE(is_cold ? std::abs(row["count"].get<long>() - turns) <= 1
                        : row["count"] < turns * 100'000)
        << row << turns;
  }
}

TEST_P(Questions, ABudgetLowersSemaphoresAndItsRecordingSaysWhatIsOff) {
  const std::string answer = scratch_ / "answer";
  const std::string recording = scratch_ / "burn.sdt";
  const Result result =
      burn(tracer({"-e", "spiky:burn", "-e", "spiky:cold:entry", "--count", "--record", recording,
                   "--last", "1MiB", "--budget", "5", "--json", "-o", answer, "--",
                   scratch_.copy(fixture("questions/spiky")), "burn"}),
           answer, "spiky:burn");
  EXPECT_THAT(result.out, testing::EndsWith(" 0\n"));
  const Command replay = {tool("sdt-trace"), "--from", recording, "--count"};
  EXPECT_EQ(records(run(replay + Command{"--json"}), "off"), records(read_file(answer), "off"));
  const Result text = run(replay);
  EXPECT_THAT(text.out, testing::AllOf(HasSubstr("spiky:burn [turned off]\n"),
                                       HasSubstr("spiky:cold:entry\n")));
  EXPECT_THAT(text.err, HasSubstr("--budget"));
}

// The waypoints in `hot` cost as much as its probes would.
TEST_P(Questions, ABudgetStopsFollowingTailCallsIntoAHotFunctionAndCountsThem) {
  const std::string answer = scratch_ / "answer";
  burn(tracer({"-e", "spiky:leaps:entry", "--latency", "return", "--budget", "5", "--json", "-o",
               answer, "--", scratch_.copy(fixture("questions/spiky")), "burn"}),
       answer, "ends in a jump");
  EXPECT_THAT(column(records(read_file(answer), "lost"), "/reason"), HasSubstr("tail_call"));
  EXPECT_THAT(records(read_file(answer), "off"), testing::IsEmpty());
}

}  // namespace
}  // namespace sdt::test
