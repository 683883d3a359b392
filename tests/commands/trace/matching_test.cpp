// --match, against the times that the program itself has measured.
#include "base/files.h"
#include "commands/trace/measured_times.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const Command kRelay = {"-e", "relay:start", "--latency", "done", "--json"};

Command relay(const Scratch& scratch, const Command& words) {
  return Command{"--", scratch.copy(fixture("questions/relay"))} + words;
}

TEST_P(Questions, RequestsThatOverlapAreWarnedOfUntilTheyAreMatched) {
  const Command program = relay(scratch_, {"overlap"});
  EXPECT_THAT(column(records(run(tracer(kRelay + program)), "warning"), "/message"),
              HasSubstr("add --match id"));
  const Result result = run(tracer(kRelay + Command{"--match", "id", "--events"} + program));
  expect_measured_times(records(result, "event"), result.err, 2);
  EXPECT_THAT(records(result, "warning"), IsEmpty());
}

TEST_P(Questions, TheTimeBetweenHitsIsNoOverlap) {
  const Result result = ask({"-e", "shop:request", "--latency", "request"}, "requests");
  EXPECT_THAT(result.out, HasSubstr("shop:request -> request"));
  EXPECT_THAT(result.err, Not(HasSubstr("--match")));
}

TEST_P(Questions, MatchedRequestsMayChangeThreadsLiveAndInARecording) {
  const std::string recording = scratch_ / "relay.sdt";
  for (const char* match : {"id", "name=title"}) {
    const Command question = kRelay + Command{"--match", match, "--events"};
    const Result live = run(
        tracer(question + Command{"--record", recording} + relay(scratch_, {"handover", "500"})));
    const Result replay = run(Command{tool("sdt-trace"), "--from", recording} + question);
    for (const Result* result : {&live, &replay}) {
      const std::vector<Json> pairs = records(*result, "event");
      expect_measured_times(pairs, live.err, 1000);
      for (const Json& pair : pairs)
        ASSERT_EQ(pair["tid"] == pair["pid"], pair["args"]["id"] < 500);
    }
  }
}

TEST_P(Questions, MatchedPairsTakeFiltersKeysAndSumsWithManyOpen) {
  const int half = GetParam().needs_root ? 20'000 : 500'000;
  const Result result = run(tracer(
      kRelay + Command{"--match", "id", "--where", "id < 100", "--by", "status", "--sum", "id"} +
      relay(scratch_, {"handover", std::to_string(half)})));
  EXPECT_EQ(column(records(result, "count"), "/sum"), "[2450,2500]");
  EXPECT_THAT(records(result, "lost"), IsEmpty());
}

TEST_P(Questions, EachProcessHasItsOwnMatchesAndLooseEndsAreCounted) {
  const Result result =
      run(tracer(kRelay + Command{"--match", "id", "--events"} + relay(scratch_, {"family"})));
  expect_measured_times(records(result, "event"), result.err, 1);
  EXPECT_EQ(column(records(result, "lost"), "/reason"), R"(["unended","unstarted"])");
  EXPECT_EQ(column(records(result, "lost"), "/count"), "[2,1]");
}

TEST_P(Questions, MatchedSlicesOfATimelineMayCross) {
  const std::string path = scratch_ / "timeline.json";
  output_of(
      tracer(kRelay + Command{"--match", "id", "--timeline", path} + relay(scratch_, {"overlap"})));
  std::vector<Json> items = Json::parse(read_file(path))["traceEvents"];
  std::erase_if(items, [](const Json& item) { return item["ph"] == "M"; });
  EXPECT_EQ(column(items, "/ph"), R"(["b","e","b","e"])");
  EXPECT_EQ(column(items, "/id"), R"(["0x1","0x1","0x2","0x2"])");
  EXPECT_LT(items.at(2)["ts"], items.at(1)["ts"]);
  REQUIRE_PROGRAM("/usr/bin/python3");
  output_of({"/usr/bin/python3", "-m", "jsonschema", "-i", path,
             source_path("schemas/sdt-trace-timeline.schema.json")});
}

TEST(Matches, ThatCannotWorkAreRefused) {
  const Scratch scratch;
  const Command trace = {tool("sdt-trace"), "--engine", "inprocess"};
  const std::pair<Command, const char*> cases[] = {
      {{"--match", "id"}, "name one with --latency END"},
      {kRelay + Command{"--match", "id,name"}, "is not one name"},
      {kRelay + Command{"--match", "id="}, "is not one name"},
      {kRelay + Command{"--match", "name"}, "relay:done has no argument 'name'"},
      {kRelay + Command{"--match", "id=title"}, "this needs a number"}};
  for (const auto& [flags, message] : cases) {
    const Result result = run(trace + flags + relay(scratch, {"overlap"}));
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace sdt::test
