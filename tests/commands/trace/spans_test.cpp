// Spans, against the times that a server of coroutines has measured.
#include "base/files.h"
#include "commands/trace/measured_times.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

TEST_P(Questions, ASpanFollowsItsCoroutineLiveAndInARecording) {
  const std::string recording = scratch_ / "server.sdt";
  const Command question = {"-e", "server:request", "--events", "--json"};
  const Result live = run(tracer(
      question + Command{"--record", recording, "--", scratch_.copy(fixture("questions/server"))}));
  const Result replay = run(Command{tool("sdt-trace"), "--from", recording} + question);
  for (const Result* result : {&live, &replay}) {
    expect_measured_times(records(*result, "event"), live.err, 60);
    EXPECT_THAT(records(*result, "lost"), IsEmpty());
    EXPECT_THAT(records(*result, "warning"), IsEmpty());
  }
}

TEST_P(Questions, ASpanTakesFiltersAndHistogramsOfItsDuration) {
  const Command server = {"--", scratch_.copy(fixture("questions/server"))};
  const Command flags = {"-e", "server:request", "--where", "id < 10", "--hist", "duration"};
  EXPECT_THAT(run(tracer(flags + server)).out,
              testing::ContainsRegex("   10 .*ms  server:request__start -> request__done"));
}

TEST_P(Questions, SpansThatCrossAreAsyncSlicesOfNamedThreads) {
  const std::string path = scratch_ / "timeline.json";
  output_of(tracer({"-e", "server:request", "--timeline", path, "--",
                    scratch_.copy(fixture("questions/server"))}));
  std::map<std::string, int> phases;
  std::vector<Json> names;
  const Json timeline = Json::parse(read_file(path));
  for (const Json& item : timeline["traceEvents"]) {
    ++phases[item["ph"]];
    if (item["ph"] == "M") names.push_back(item);
  }
  EXPECT_EQ(phases["b"] + phases["X"], 60);
  EXPECT_GT(phases["b"], 30);
  EXPECT_EQ(phases["b"], phases["e"]);
  EXPECT_THAT(column(names, "/name"), HasSubstr("process_name"));
  EXPECT_THAT(column(names, "/name"), HasSubstr("thread_name"));
  EXPECT_THAT(column(names, "/args/name"), HasSubstr("\"server\""));
  REQUIRE_PROGRAM("/usr/bin/python3");
  output_of({"/usr/bin/python3", "-m", "jsonschema", "-i", path,
             source_path("schemas/sdt-trace-timeline.schema.json")});
}

TEST(Spans, OfClangFollowTheirCoroutinesToo) {
  REQUIRE_PROGRAM("clang++");
  const Scratch scratch;
  output_of({"clang++", "-std=c++20", "-O2", "-pthread", "-I" + source_path("include"),
             source_path("fixtures/questions/server.cpp"), "-o", scratch / "server"});
  const Result result = run({tool("sdt-trace"), "--engine", "inprocess", "-e", "server:request",
                             "--json", "--", scratch / "server"});
  expect_measured_times(records(result, "event"), result.err, 60);
}

}  // namespace
}  // namespace sdt::test
