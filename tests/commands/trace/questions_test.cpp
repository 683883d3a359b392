// What each question answers.
#include <set>

#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::MatchesRegex;

const Command kJobLatency = {"-e", "shop:job__start", "--latency", "shop:job__done"};

TEST_P(Questions, EventsHaveNamesAndKindsWithNoHints) {
  const Result result = ask({"--json"}, "kinds");
  EXPECT_THAT(result.out, testing::StartsWith(R"({"type":"header","schema":1})"));
  const auto events = records(result, "event");
  ASSERT_EQ(events.size(), 1U) << result;
  EXPECT_EQ(events[0]["probe"], "shop:kinds");
  EXPECT_EQ(events[0]["pid"], events[0]["tid"]);
  EXPECT_EQ(events[0]["args"].dump(),
            R"({"small":-5,"huge":18446744073709551615,"flag":true,"tenth":0.1,"place":"0x1234"})");
}

TEST_P(Questions, TextIsAligned) {
  const auto shown = lines(ask({"-e", "shop:request", "-e", "shop:close"}, "requests").out);
  ASSERT_EQ(shown.size(), 8U);
  EXPECT_THAT(shown[0], MatchesRegex(" +TIME +PID +TID  PROBE +ARGS"));
  EXPECT_EQ(shown[3].substr(shown[0].find("ARGS")), R"(path="/index.html" bytes=9000 ratio=-2.25)");
  EXPECT_EQ(shown[7].substr(shown[0].find("PROBE")), "shop:close");
}

TEST_P(Questions, StringsStayTextAndShowWhenTheyAreCut) {
  const auto events = ask_json({}, "strings", "event");
  ASSERT_EQ(events.size(), 5U);
  EXPECT_EQ(events[0]["args"]["path"], "\x1b[31m\"red\"\n\xef\xbf\xbd");
  EXPECT_EQ(events[1]["args"]["path"], std::string(4096, 'a'));
  EXPECT_FALSE(events[1].contains("truncated"));
  EXPECT_EQ(events[2]["args"]["path"], std::string(4096, 'b'));
  EXPECT_EQ(events[2].at("truncated").dump(), R"(["path"])");
  EXPECT_EQ(column({events[3], events[4]}, "/args/path"), "[null,null]");
  EXPECT_THAT(column({events[3], events[4]}, "/unavailable/path"), ContainsRegex("null.*at 0x10"));

  const auto longer = ask_json({"--string-size", "8000"}, "strings", "event");
  EXPECT_EQ(longer.at(2)["args"]["path"], std::string(5000, 'b'));
  const std::string text = ask({"--string-size", "12"}, "strings").out;
  EXPECT_THAT(text, HasSubstr(R"(path="\x1b[31m\"red\"\n\xff" bytes=0)"));
  EXPECT_THAT(text, HasSubstr(R"(path="aaaaaaaaaaaa"... bytes=1)"));
  EXPECT_THAT(text, HasSubstr("path=<null> bytes=3"));
  EXPECT_THAT(text, HasSubstr("path=<unavailable> bytes=4"));
}

TEST_P(Questions, SignaturesComeFromTheDescriptionOrAProviderFile) {
  const std::string file = scratch_.write(
      "shop.d",
      "\xef\xbb\xbf#define Text char *\r\nprovider shop { probe untyped(Text a, int b); };");
  const auto args = [&](const Command& flags) {
    return column(ask_json(flags, "untyped", "event"), "/args");
  };
  EXPECT_EQ(args({"-e", "shop:untyped(fruit:str, n:int32)"}), R"([{"fruit":"pear","n":-7}])");
  EXPECT_EQ(args({"--signatures", file}), R"([{"a":"pear","b":-7}])");
  EXPECT_EQ(args({"--signatures", file, "-e", "shop:untyped(x:str, y)"}),
            R"([{"x":"pear","y":4294967289}])");
}

TEST_P(Questions, FiltersSelectEventsAndCounts) {
  const std::pair<const char*, std::vector<int>> cases[] = {
      {"bytes > 4096 && path ~ \"/api/*\"", {5000, 4097}},
      {"bytes < 0 || !(path != '/index.html')", {9000, -1}},
      {"path ~ '*/u?er' and bytes & 2", {-1}},
      {"path !~ '*cart' && ratio < 0.75", {9000, 4097}},
      {"ratio == 1.5 || ratio < -2 || pid == 0", {100, 9000}},
      {"probe == 'shop:request' && arg2 == 4KiB", {4096}},
  };
  for (const auto& [filter, bytes] : cases) {
    const Command flags = {"-e", "shop:request", "--where", filter};
    EXPECT_EQ(column(ask_json(flags, "requests", "event"), "/args/bytes"), Json(bytes).dump())
        << filter;
    EXPECT_EQ(column(ask_json(flags + Command{"--count"}, "requests", "count"), "/count"),
              Json::array({bytes.size()}).dump())
        << filter;
  }
}

TEST_P(Questions, AFilterTellsOfValuesThatItCouldNotRead) {
  const Result result = ask({"-e", "shop:request", "--where", "path != ''", "--json"}, "strings");
  EXPECT_EQ(column(records(result, "event"), "/args/bytes"), "[0,1,2]");
  EXPECT_EQ(column(records(result, "lost"), "/count"), "[2]");
  EXPECT_THAT(result.err, HasSubstr("2 hits had an unreadable value"));
}

TEST_P(Questions, CountsComeGreatestFirst) {
  EXPECT_EQ(ask({"--count"}, "requests").out,
            "COUNT  PROBE\n"
            "    6  shop:request\n"
            "    1  shop:close\n");
  EXPECT_EQ(ask({"--by", "path,ratio"}, "requests").out,
            "COUNT  PROBE         PATH         RATIO\n"
            "    2  shop:request  /api/cart    0.5\n"
            "    1  shop:close    -            -\n"
            "    1  shop:request  /api/cart    1.5\n"
            "    1  shop:request  /api/user    0.5\n"
            "    1  shop:request  /api/user    8\n"
            "    1  shop:request  /index.html  -2.25\n");
  EXPECT_EQ(column(ask_json({"-e", "shop:job__done", "--by", "tid"}, "threads", "count"), "/count"),
            "[1000,1000,1000,1000]");
}

TEST_P(Questions, LongAndUnreadableStringsAreKeysToo) {
  const auto counts = ask_json({"-e", "shop:request", "--by", "path"}, "strings", "count");
  ASSERT_EQ(column(counts, "/count"), "[2,1,1,1]");
  EXPECT_TRUE(counts[0]["by"]["path"].is_null());
  EXPECT_EQ(counts[2]["by"]["path"], std::string(4096, 'a'));
  EXPECT_EQ(counts[3].at("truncated").dump(), R"(["path"])");
}

TEST_P(Questions, AFullTableIsReportedAndEveryHitAccountedFor) {
  const Result result =
      ask({"-e", "shop:request", "--by", "bytes", "-o", scratch_ / "out"}, "keys");
  const auto rows = lines(read_file(scratch_ / "out")).size() - 1;
  std::size_t lost = 0;
  for (const std::string& line : lines(result.err)) {
    constexpr std::string_view kWarning = "sdt-trace: warning: ";
    if (line.starts_with(kWarning)) lost += std::stoul(line.substr(kWarning.size()));
  }
  EXPECT_GT(lost, 0U);
  EXPECT_EQ(rows + lost, 100000U) << result.err;
}

TEST_P(Questions, HistogramsHaveExactTotalsAndClosePercentiles) {
  for (const auto& [argument, scale] : {std::pair("bytes", 1.0), std::pair("ratio", 0.25)}) {
    const auto all = ask_json({"-e", "shop:request", "--hist", argument}, "sizes", "hist");
    ASSERT_EQ(column(all, "/count"), "[1000]");
    EXPECT_EQ(all[0]["min"], scale);
    EXPECT_EQ(all[0]["max"], 1000 * scale);
    EXPECT_EQ(all[0]["sum"], 500500 * scale);
    EXPECT_NEAR(all[0]["p50"].get<double>(), 500 * scale, 500 * scale / 32);
    EXPECT_NEAR(all[0]["p99"].get<double>(), 990 * scale, 990 * scale / 32);
  }
  const auto keyed =
      ask_json({"-e", "shop:request", "--hist", "bytes", "--by", "path"}, "requests", "hist");
  EXPECT_EQ(column(keyed, "/by/path"), R"(["/api/cart","/api/user","/index.html"])");
  EXPECT_EQ(column(keyed, "/min"), "[100,-1,9000]");
  EXPECT_EQ(column(keyed, "/sum"), "[9196,4096,9000]");
}

TEST_P(Questions, LatenciesNestAndTellOfLooseEnds) {
  const Result result = ask(kJobLatency + Command{"--events", "--json"}, "jobs");
  const auto pairs = records(result, "event");
  ASSERT_EQ(column(pairs, "/args/name"), R"(["inner","inner","outer"])");
  EXPECT_EQ(column(pairs, "/end/args/status"), "[1,2,0]");
  const auto end_of = [](const Json& pair) {
    return pair["time"].get<std::uint64_t>() + pair["duration"].get<std::uint64_t>();
  };
  EXPECT_LE(pairs[2]["time"], pairs[0]["time"]);
  EXPECT_GE(end_of(pairs[2]), end_of(pairs[1]));
  EXPECT_EQ(column(records(result, "lost"), "/reason"), R"(["unended","unstarted"])");
  EXPECT_THAT(result.err, HasSubstr("1 start never ended"));
}

TEST_P(Questions, AFilterOnDurationGivesEvents) {
  const auto ask_where = [&](const char* filter) {
    return ask({"-e", "shop:job-start", "--latency", "job-done", "--where", filter}, "jobs").out;
  };
  EXPECT_THAT(lines(ask_where("duration > 40ms && status == 0")),
              ElementsAre(HasSubstr("DURATION"),
                          ContainsRegex("[0-9]m?s  shop:job__start  name=\"outer\" -> status=0")));
  EXPECT_EQ(ask_where("duration < 40ms && name == 'outer'"), "");
}

TEST_P(Questions, LatencyHistogramsTakeKeysFromBothEnds) {
  const auto jobs = ask_json(kJobLatency + Command{"--by", "name"}, "jobs", "hist");
  ASSERT_EQ(column(jobs, "/by/name"), R"(["inner","outer"])");
  EXPECT_EQ(column(jobs, "/count"), "[2,1]");
  EXPECT_GE(jobs[1]["p50"], 49'000'000);

  const auto threads = ask_json(kJobLatency + Command{"--by", "name,status"}, "threads", "hist");
  EXPECT_EQ(column(threads, "/by/status"), "[65,66,67,68]");
  EXPECT_EQ(column(threads, "/count"), "[1000,1000,1000,1000]");
}

TEST_P(Questions, AProbeCanBeItsOwnEnd) {
  const auto gaps =
      ask_json({"-e", "shop:request", "--latency", "request", "--events"}, "requests", "event");
  EXPECT_EQ(column(gaps, "/args/bytes"), "[5000,100,9000,4097,-1]");
  EXPECT_EQ(column(gaps, "/end/args/bytes"), "[100,9000,4097,-1,4096]");
}

TEST_P(Questions, StacksNeedNoFramePointers) {
  const auto events = ask_json({"--stack"}, "stacks", "event");
  ASSERT_EQ(events.size(), 7U);
  EXPECT_THAT(column(events[0].at("stack"), "/function"),
              testing::StartsWith(R"(["request","browse","buy","play_stacks","main",)"));
  EXPECT_THAT(ask({"--stack"}, "stacks").out, ContainsRegex("\n +browse\\+0x[0-9a-f]+ \\(shop\\)"));
  EXPECT_THAT(lines(ask({"-e", "shop:request", "--stack", "--count"}, "stacks").out),
              ElementsAre(EndsWith(";main;play_stacks;browse;request 1"),
                          EndsWith(";main;play_stacks;buy;browse;request 3"),
                          EndsWith(";main;play_stacks;buy;request 3")));
}

TEST_P(Questions, ATimelineHasASliceForEachPair) {
  const std::string path = scratch_ / "timeline.json";
  const auto timeline = [&](const Command& flags) -> std::vector<Json> {
    EXPECT_EQ(ask(flags + Command{"--timeline", path}, "jobs").status, 0);
    std::vector<Json> items = Json::parse(read_file(path)).at("traceEvents");
    std::erase_if(items, [](const Json& item) { return item["ph"] == "M"; });
    return items;
  };
  const auto by_names = timeline({});
  EXPECT_EQ(column(by_names, "/ph"), R"(["i","X","X","X","i"])");
  EXPECT_EQ(column(by_names, "/name"),
            R"x(["shop:job__done","shop:job","shop:job","shop:job","shop:job (unended)"])x");

  const auto by_latency = timeline(kJobLatency + Command{"--by", "name"});
  ASSERT_EQ(column(by_latency, "/name"), R"(["inner","inner","outer"])");
  EXPECT_GE(by_latency[2]["dur"], 49'000);  // microseconds
  EXPECT_LE(by_latency[2]["ts"], by_latency[0]["ts"]);
}

TEST_P(Questions, EveryKindOfLineFitsTheSchema) {
  REQUIRE_PROGRAM("/usr/bin/python3");
  const std::pair<Command, const char*> runs[] = {
      {{"--stack"}, "strings"},
      {{"--by", "path", "--stack", "--interval", "60"}, "strings"},
      {kJobLatency + Command{"--events", "--timeline", scratch_ / "timeline"}, "jobs"},
      {kJobLatency + Command{"--by", "name"}, "jobs"},
      {kJobLatency + Command{"--show", "status", "--json", "--and", "--sum", "status"}, "jobs"},
  };
  Command check = {"/usr/bin/python3", "-m", "jsonschema"};
  Command check_lines = check;
  std::set<std::string> types;
  for (const auto& [flags, scene] : runs) {
    for (const std::string& line : lines(ask(flags + Command{"--json"}, scene).out)) {
      types.insert(Json::parse(line).at("type"));
      check_lines =
          check_lines + Command{"-i", scratch_.write(std::to_string(check_lines.size()), line)};
    }
  }
  EXPECT_THAT(types, ElementsAre("count", "event", "header", "hist", "lost", "warning"));
  for (const Command& command :
       {check_lines + Command{source_path("schemas/sdt-trace.schema.json")},
        check + Command{"-i", scratch_ / "timeline",
                        source_path("schemas/sdt-trace-timeline.schema.json")}}) {
    const Result result = run(command);
    EXPECT_EQ(result.status, 0) << result;
  }
}

}  // namespace
}  // namespace sdt::test
