// --during, entry. and --open: what an earlier hit lends to a later one.
#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Command store(const Scratch& scratch, const Command& scene) {
  return Command{"--", scratch.copy(fixture("questions/store"))} + scene;
}

TEST_P(Questions, HitsBelongToTheInnermostPairOfTheirThreadLiveAndInARecording) {
  const std::string recording = scratch_ / "store.sdt";
  const Command question = {"-e",   "store:read",     "--during", "store:query__start",
                            "--by", "q=during.query", "--json"};
  const Result live =
      run(tracer(question + Command{"--record", recording} + store(scratch_, {"queries"})));
  const Result replay = run(Command{tool("sdt-trace"), "--from", recording} + question);
  for (const Result* result : {&live, &replay}) {
    const auto rows = records(*result, "count");
    EXPECT_EQ(column(rows, "/by/q"), R"(["other","own","outer","inner"])");
    EXPECT_EQ(column(rows, "/count"), "[300,300,5,2]");
    EXPECT_THAT(records(*result, "lost"), IsEmpty());
  }
}

TEST_P(Questions, ALentValueServesInFiltersAndEvents) {
  const Result result =
      run(tracer(Command{"-e", "store:read", "--during", "query__start", "--where",
                         "during.query == 'inner'", "--show", "page,during.query", "--json"} +
                 store(scratch_, {"queries"})));
  EXPECT_EQ(column(records(result, "event"), "/args"),
            R"([{"page":0,"during.query":"inner"},{"page":1,"during.query":"inner"}])");
}

TEST_P(Questions, AMarkerMayEndWhatItBeganBefore) {
  const Result result = run(tracer(Command{"-e", "store:read", "--during", "state", "--until",
                                           "state", "--by", "during.state", "--json"} +
                                   store(scratch_, {"states"})));
  EXPECT_EQ(column(records(result, "count"), "/by/during.state"), R"(["load","sort"])");
  EXPECT_EQ(column(records(result, "count"), "/count"), "[4,2]");
}

const Command kLeakHunt = {"-e", "store:take", "--latency", "give", "--match", "block", "--open"};

TEST_P(Questions, TheOneLeakingStackHasItsBytes) {
  const int turns = GetParam().needs_root ? 2'000 : 100'000;
  const Result result = run(tracer(kLeakHunt + Command{"--sum", "size", "--stack", "--json"} +
                                   store(scratch_, {"leak", std::to_string(turns)})));
  const auto rows = records(result, "count");
  ASSERT_EQ(rows.size(), 1U) << result;
  EXPECT_EQ(rows[0]["count"], turns / 100);
  EXPECT_EQ(rows[0]["sum"], turns);
  EXPECT_THAT(column(rows[0]["stack"], "/function"),
              testing::ContainsRegex("take.*forgetful.*main"));
  EXPECT_THAT(records(result, "lost"), IsEmpty());
}

TEST_P(Questions, OpenStartsAreEventsWithAnAgeOrGauges) {
  const Command scene = store(scratch_, {"leak", "201"});
  const auto open =
      records(run(tracer(kLeakHunt + Command{"--events", "--json"} + scene)), "event");
  EXPECT_EQ(column(open, "/args/size"), "[100,100,100]");
  EXPECT_EQ(column(open, "/open"), "[true,true,true]");
  for (const Json& each : open) EXPECT_GT(each["duration"], 0);

  const std::string path = scratch_ / "open.prom";
  output_of(tracer(kLeakHunt + Command{"--sum", "size", "--prometheus", path} + scene));
  EXPECT_THAT(read_file(path), testing::ContainsRegex("sdt_open[{].*[}] 3\n"));
  EXPECT_THAT(read_file(path), testing::ContainsRegex("sdt_open_summed[{].*[}] 300\n"));
}

TEST(Context, OfCallsLendsTheirArguments) {
  REQUIRE_ROOT();
  const Scratch scratch;
  const Command trace = {tool("sdt-trace"), "--json"};
  const Command scene = store(scratch, {"queries"});
  const auto returns = records(run(trace +
                                   Command{"-e", "store:run_query:return", "--where",
                                           "entry.pages != 3", "--show", "entry.query,retval"} +
                                   scene),
                               "event");
  EXPECT_EQ(column(returns, "/args"),
            R"([{"entry.query":"inner","retval":20},{"entry.query":"outer","retval":50}])");
  const auto reads = records(
      run(trace +
          Command{"-e", "store:read", "--during", "store:run_query:entry", "--by", "during.pages"} +
          scene),
      "count");
  EXPECT_EQ(column(reads, "/by/during.pages"), "[3,5,2]");
  EXPECT_EQ(column(reads, "/count"), "[600,5,2]");
}

TEST(Context, ThatCannotWorkIsRefused) {
  const Scratch scratch;
  const Command trace = {tool("sdt-trace"), "--engine", "inprocess", "-e", "store:read"};
  const std::pair<Command, const char*> cases[] = {
      {{"--until", "state"}, "name that with --during START"},
      {{"--during", "state"}, "name its end with --until"},
      {{"--by", "during.query"}, "it needs --during START"},
      {{"--during", "query__start", "--by", "during.qery"}, "did you mean during.query?"},
      {{"--by", "entry.page"}, "it needs a function's return probe"},
      {{"--open"}, "name one with --latency END"}};
  for (const auto& [flags, message] : cases) {
    const Result result = run(trace + flags + store(scratch, {"queries"}));
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace sdt::test
