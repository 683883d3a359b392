// Several questions in one run, sums, rankings and chosen values.
#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Command kRequests = {"-e", "shop:request"};

TEST_P(Questions, SeveralShareOneHeaderAndAreNumbered) {
  const Result result =
      ask(kRequests + Command{"--count", "--json", "--and", "-e", "shop:close", "--json", "--and"} +
              kRequests + Command{"--where", "bytes < 0", "--json"},
          "requests");
  EXPECT_EQ(records(result, "header").size(), 1U);
  EXPECT_EQ(column(records(result, "count"), "/question"), "[1]");
  EXPECT_EQ(column(records(result, "count"), "/count"), "[6]");
  EXPECT_EQ(column(records(result, "event"), "/question"), "[3,2]");
}

TEST_P(Questions, EachMayHaveAFileAndAFormOfItsOwn) {
  const Result result = ask(kRequests + Command{"--count", "--json", "-o", scratch_ / "counts",
                                                "--and", "-e", "shop:close"},
                            "requests");
  EXPECT_THAT(lines(result.out), ElementsAre(HasSubstr("PROBE"), HasSubstr("shop:close")));
  EXPECT_EQ(column(records(read_file(scratch_ / "counts"), "count"), "/count"), "[6]");
}

TEST_P(Questions, ASumComesWithTheCountAndRanksRows) {
  const Command sums = kRequests + Command{"--sum", "bytes", "--by", "path"};
  EXPECT_EQ(column(ask_json(sums, "requests", "count"), "/sum"), "[9196,4096,9000]");
  EXPECT_EQ(ask(sums + Command{"--sort", "sum", "--top", "2"}, "requests").out,
            "COUNT   SUM  PROBE         PATH\n"
            "    3  9196  shop:request  /api/cart\n"
            "    1  9000  shop:request  /index.html\n");
  EXPECT_EQ(column(ask_json(kRequests + Command{"--sum", "ratio"}, "requests", "count"), "/sum"),
            "[8.75]");
}

TEST_P(Questions, ASumPast64BitsIsExact) {
  for (const char* flag : {"--sum", "--hist"}) {
    EXPECT_THAT(ask(kRequests + Command{flag, "bytes", "--json"}, "huge").out,
                HasSubstr(R"("sum":9223372036854775307500)"));
  }
}

TEST_P(Questions, ASumWeighsFoldedStacks) {
  EXPECT_THAT(lines(ask(kRequests + Command{"--sum", "bytes", "--stack"}, "stacks").out),
              testing::UnorderedElementsAre(testing::EndsWith("buy;request 6"),
                                            testing::EndsWith("buy;browse;request 3"),
                                            testing::EndsWith("play_stacks;browse;request 1")));
}

TEST_P(Questions, HistogramsRankByAnyOfTheirColumns) {
  const auto ranked_by = [&](const char* name) {
    return column(ask_json(kRequests + Command{"--hist", "bytes", "--by", "path", "--sort", name},
                           "requests", "hist"),
                  "/by/path");
  };
  EXPECT_EQ(ranked_by("p99"), R"(["/index.html","/api/cart","/api/user"])");
  EXPECT_EQ(ranked_by("sum"), R"(["/api/cart","/index.html","/api/user"])");
}

TEST_P(Questions, ShowChoosesAndNamesTheValuesOfEvents) {
  const Command one = kRequests + Command{"--where", "bytes == 100"};
  EXPECT_EQ(
      column(ask_json(one + Command{"--show", "ratio, url=path"}, "requests", "event"), "/args"),
      R"([{"ratio":1.5,"url":"/api/cart"}])");
  EXPECT_EQ(column(ask_json(one + Command{"--show", ""}, "requests", "event"), "/args"), "[{}]");
  EXPECT_EQ(
      column(ask_json({"-e", "shop:job__start", "--latency", "job__done", "--show", "name,status"},
                      "jobs", "event"),
             "/args"),
      R"([{"name":"inner","status":1},{"name":"inner","status":2},{"name":"outer","status":0}])");
}

TEST_P(Questions, TotalsLoseNothingAtAnyRate) {
  const Result result = ask({"-e", "shop:rush", "--where", "i >= 7", "--sum", "i", "--by", "arg2",
                             "--interval", "0.01", "--json"},
                            "rush");
  std::uint64_t count = 0;
  std::uint64_t sum = 0;
  for (const Json& row : records(result, "count")) {
    count += row["count"].get<std::uint64_t>();
    sum += row["sum"].get<std::uint64_t>();
  }
  EXPECT_EQ(count, 4 * (500'000 - 7));
  EXPECT_EQ(sum, 4 * (499'999ULL * 500'000 / 2 - 21));
  EXPECT_THAT(records(result, "lost"), testing::IsEmpty());
}

TEST(Answers, ThatMakeNoSenseAreRefusedWithARemedy) {
  const std::pair<Command, const char*> cases[] = {
      {{"--count", "--json", "--and", "--count"}, "cannot mix JSON and text"},
      {{"--count", "--and"}, "question 2 is empty"},
      {{"--sum", "bytes", "--hist", "bytes"}, "a histogram has its own sum"},
      {{"--sum", "path"}, "this needs a number"},
      {{"--count", "--sort", "p99"}, "use --hist VALUE or --latency END"},
      {{"--count", "--sort", "sum"}, "add --sum VALUE"},
      {{"--sort", "size"}, "'size' is not a column"},
      {{"--top", "0"}, "give 1 or more"},
      {{"--show", "byte"}, "did you mean bytes?"},
      {{"--show", "bytes", "--count"}, "split totals by a value with --by"},
      {{"--live", "--json"}, "use --interval 1 with --json"}};
  const Scratch scratch;
  const std::string shop = scratch.copy(fixture("questions/shop"));
  for (const auto& [flags, message] : cases) {
    const Result result = run(Command{tool("sdt-trace"), "--engine", "inprocess"} + kRequests +
                              flags + Command{"--", shop, "requests"});
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_THAT(result.err, testing::Not(HasSubstr("shop is open")));
  }
}

}  // namespace
}  // namespace sdt::test
