// How a run begins and ends, and what it refuses.
#include <csignal>

#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::Not;

void serve(Child& tracer, const std::string& line) {
  tracer.send(line + "\n");
  tracer.await_err("served " + line);
}

TEST_P(Questions, ARunEndsAsItsCommandDid) {
  const Result result = run(on_shop({"--count"}, "requests") + Command{"42"});
  EXPECT_EQ(result.status, 42);
  EXPECT_THAT(result.out, HasSubstr("6  shop:request"));
}

TEST_P(Questions, CtrlCPrintsTheSummary) {
  Child child(on_shop({"--count"}, "lines"));
  serve(child, "one");
  serve(child, "two");
  child.signal(SIGINT);
  child.await_out("2  shop:request");
  EXPECT_EQ(child.finish().status, 0);
}

TEST_P(Questions, EventsAppearWhileTheTargetRuns) {
  Child child(on_shop({}, "lines"));
  serve(child, "one");
  child.await_out("path=\"one\"");
  EXPECT_EQ(child.finish().status, 0);
}

TEST_P(Questions, ADurationEndsARunThatWouldGoOn) {
  Child child(on_shop({"--duration", "50ms"}, "lines"));
  child.await_err("no events");
  EXPECT_EQ(child.finish().status, 0);
}

TEST_P(Questions, EachIntervalReportsItsOwnHits) {
  Child child(on_shop({"--by", "path", "--interval", "0.02", "--json"}, "lines"));
  serve(child, "one");
  child.await_out("\"one\"");
  serve(child, "two");
  const auto counts = records(child.finish(), "count");
  ASSERT_EQ(column(counts, "/by/path"), R"(["one","two"])");
  EXPECT_EQ(column(counts, "/count"), "[1,1]");
  EXPECT_LE(counts[0].at("time"), counts[1].at("since"));
}

TEST_P(Questions, AClosedPipeEndsItQuietly) {
  const std::string script = R"({ "$@"; echo "ended with $?" >&2; } | head -n 1)";
  Child child(Command{"sh", "-c", script, "sh"} + on_shop({}, "lines"));
  serve(child, "one");
  child.await_err("ended with");
  EXPECT_THAT(lines(child.finish().err),
              testing::UnorderedElementsAre(HasSubstr("tracing"), "shop is open", "served one",
                                            "ended with 0"));
}

TEST_P(Questions, ASilentRunSaysWhatWasAttachedAndWhatToCheck) {
  const Result result = ask({"-e", "shop:request", "--where", "bytes == 3"}, "requests");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr("no events; attached were shop:request (1 site in " + shop_));
  EXPECT_THAT(result.err, HasSubstr("check that --where"));
}

TEST_P(Questions, WaitLetsALaterProgramMatch) {
  const Command later = {"-e", "shop:request", "--count", "--", "sh", "-c", shop_ + " requests"};
  EXPECT_THAT(run(tracer(later)).err,
              testing::AllOf(HasSubstr("nothing matches 'shop:request'"), HasSubstr("add --wait")));
  EXPECT_THAT(run(tracer(Command{"--wait"} + later)).out, HasSubstr("6  shop:request"));
}

TEST_P(Questions, AMistakeIsRefusedBeforeAnythingStartsOrIsOverwritten) {
  const std::string earlier = scratch_.write("earlier", "kept");
  const std::string bad_file = scratch_.write("bad.d", "provider shop {\n  probe a(int x y);\n};");
  const struct {
    Command flags;
    int status;
    const char* message;
  } cases[] = {
      {{"-e", "shop:reqest"}, 1, "did you mean shop:request"},
      {{"-e", "shop:request", "--latency", "shop:nothing"}, 1, "nothing matches 'shop:nothing'"},
      {{"--where", "bytes > > 1"}, 2, "  bytes > > 1\n          ^"},
      {{"--where", "pid > 0 && byts > 1"}, 2, "did you mean bytes?"},
      {{"-e", "shop:request", "--by", "user"}, 2, "(path:str, bytes:int64, ratio:double)"},
      {{"--hist", "path"}, 2, "this needs a number"},
      {{"--signatures", bad_file}, 1, "bad.d:2: unexpected 'y'"},
      {{"-e", "shop:job*", "--max-probes", "1"}, 1, "2 probes matched, more than the limit of 1"},
      {{"--timeline", shop_}, 2, "already reads or writes that file"},
      {{"--prometheus", "/proc/self/fd/1"}, 2, "this run's standard output"},
      {{"--timeline", scratch_ / "no/such"}, 1, "cannot create it"},
  };
  for (const auto& c : cases) {
    const Result result = ask(c.flags + Command{"-o", earlier}, "requests");
    EXPECT_EQ(result.status, c.status) << result;
    EXPECT_THAT(result.err, HasSubstr(c.message));
    EXPECT_THAT(result.err, Not(HasSubstr("shop is open")));
    EXPECT_EQ(read_file(earlier), "kept") << c.message;
  }
}

TEST(TraceFlags, ThoseThatMakeNoSenseAreWrongUsage) {
  const std::pair<Command, const char*> cases[] = {
      {{}, "no target"},
      {{"a", "b"}, "more than one target"},
      {{"--"}, "no command follows"},
      {{"a", "--latency", "x:y"}, "select one with -e"},
      {{"a", "--by", "x,"}, "a name is missing"},
      {{"a", "--by", "a,b,c,d,e,f,g,h,i"}, "more than 8 keys"},
      {{"a", "--duration", "soon"}, "not a length of time"},
      {{"a", "--interval", "0"}, "not a length of time"},
      {{"a", "--string-size", "0"}, "give 1 to 65536 bytes"},
      {{"a", "--engine", "fast"}, "use auto, kernel or inprocess"},
      {{"a", "--events", "--count"}, "ask for totals"},
      {{"a", "--prometheus", "x.prom", "--stack"}, "drop --stack"},
      {{"a", "--timeline", "-"}, "name a file"},
      {{"a", "--wait"}, "use it with -p or a command"},
  };
  for (const auto& [flags, message] : cases) {
    const Result result = run(Command{tool("sdt-trace")} + flags);
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace sdt::test
