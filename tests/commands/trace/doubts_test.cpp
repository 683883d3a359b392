// What makes an answer partial or doubtful is said, and no output misleads its reader.
#include <csignal>

#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

Command troubles(const Scratch& scratch, const Command& scene) {
  return Command{"--", scratch.copy(fixture("troubles/troubles"))} + scene;
}

std::string warnings_in_json(const Result& result) {
  return column(records(result.out, "warning"), "/message");
}

TEST_P(Questions, AFatalSignalIsNamedInsteadOfAdviceThatDoesNotFit) {
  const Result result =
      run(tracer({"--json"}) + troubles(scratch_, {"die", std::to_string(SIGUSR1)}));
  EXPECT_EQ(result.status, 128 + SIGUSR1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("was killed by SIGUSR1"), Not(HasSubstr("check that"))));
  EXPECT_THAT(warnings_in_json(result), HasSubstr("was killed by SIGUSR1"));
}

TEST_P(Questions, ACommandThatFailsBeforeAnyEventMayHaveNoticedTheProbes) {
  const Result result = run(tracer({"--json"}) + troubles(scratch_, {"fail"}));
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, Not(HasSubstr("check that")));
  EXPECT_THAT(warnings_in_json(result),
              AllOf(HasSubstr("status 3"), HasSubstr("noticed the probes")));
}

TEST_P(Questions, AnOrdinaryRunHasNoWarning) {
  const Result result = ask({"--json"}, "requests");
  EXPECT_EQ(warnings_in_json(result), "[]");
  EXPECT_THAT(result.err, Not(HasSubstr("warning")));
}

TEST_P(Questions, TextSaysOnceWhyAValueIsUnavailable) {
  for (const Command& flags : {Command{}, Command{"--by", "text"}}) {
    const Result result =
        run(tracer(Command{"-e", "trouble:say"} + flags) + troubles(scratch_, {"bad"}));
    EXPECT_THAT(result.out, HasSubstr("<unavailable>"));
    EXPECT_THAT(
        lines(result.err),
        ElementsAre(HasSubstr("tracing"),
                    AllOf(HasSubstr("trouble:say: text is unavailable: "), HasSubstr("be read"))));
  }
}

TEST_P(Questions, APatternThatSawOnlyPartOfAStringIsCounted) {
  const Result result = run(
      tracer({"-e", "trouble:say", "--where", "text ~ '*pear'", "--string-size", "8", "--json"}) +
      troubles(scratch_, {"say", "a pear", "a very ripe pear", "an apple"}));
  EXPECT_EQ(column(records(result, "event"), "/args/text"), R"(["a pear"])");
  EXPECT_EQ(column(records(result, "lost"), "/reason"), R"(["cut_strings"])");
  EXPECT_EQ(column(records(result, "lost"), "/count"), "[1]");
  EXPECT_THAT(result.err, HasSubstr("raise --string-size"));
}

TEST_P(Questions, AnAbandonedStartIsSaidToFalsifyThePairAroundIt) {
  EXPECT_THAT(ask({"-e", "shop:job__start", "--latency", "job__done"}, "jobs").err,
              HasSubstr("1 start never ended; one that was abandoned inside another pair"));
}

// The program says when the probes come off. The kernel takes a tenth of a second more.
TEST_P(Questions, TheLastIntervalEndsBeforeDetachingDoes) {
  Child child(tracer({"--interval", "1h", "--json"}) + troubles(scratch_, {"watch"}));
  child.await_err("watching");
  child.signal(SIGINT);
  const Result result = child.finish();
  const auto counts = records(result, "count");
  ASSERT_EQ(counts.size(), 1);
  const std::size_t off = result.err.find("off at ");
  ASSERT_NE(off, std::string::npos) << result;
  EXPECT_LE(counts[0].at("time"), std::stoull(result.err.substr(off + 7)));
}

TEST_P(Questions, AFoldedStackNeverEndsInTwoNumbers) {
  const Result result = run(tracer({"-e", "trouble:say", "--stack", "--by", "text"}) +
                            troubles(scratch_, {"say", "worker 3", "v 1.5", "7", "a3"}));
  EXPECT_THAT(lines(result.out),
              testing::UnorderedElementsAre(EndsWith(R"(;"worker 3" 1)"), EndsWith(R"(;"v 1.5" 1)"),
                                            EndsWith(";7 1"), EndsWith(";a3 1")));
}

TEST_P(Questions, PromtoolAcceptsASumPastTheLargestDouble) {
  REQUIRE_PROGRAM("promtool");
  const std::string metrics = scratch_ / "sum.prom";
  output_of(tracer({"-e", "trouble:size", "--hist", "size", "--prometheus", metrics}) +
            troubles(scratch_, {"huge"}));
  EXPECT_THAT(read_file(metrics), testing::ContainsRegex("sdt_value_sum[^\n]* \\+Inf\n"));
  const Result checked = run({"sh", "-c", R"(promtool check metrics <"$0")", metrics});
  EXPECT_EQ(checked.status, 0) << checked;
}

TEST_P(Questions, ClosedStandardDescriptorsTakeInNoMessage) {
  const std::string output = scratch_ / "out.json";
  const Command closed = {"sh", "-c", R"(exec "$@" <&- >&- 2>&-)", "sh"};
  ASSERT_EQ(run(closed + tracer({"--count", "--json", "-o", output}) +
                troubles(scratch_, {"say", "a", "b", "c", "d", "e"}))
                .status,
            0);
  EXPECT_THAT(lines(read_file(output)),
              ElementsAre(HasSubstr("header"), HasSubstr(R"("count":5})")));
}

TEST_P(Questions, ALibraryThatIsCutShortCostsOnlyItsNames) {
  const std::string library = scratch_.copy(fixture("troubles/librelay.so"));
  Child child(tracer({"-e", "trouble:say", "--stack"}) + troubles(scratch_, {"relay", library}));
  child.await_err("loaded");
  ASSERT_EQ(::truncate(library.c_str(), 256 << 10), 0);
  child.send("\n");
  const Result result = child.finish();
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, HasSubstr(R"(text="hello")"));
}

}  // namespace
}  // namespace sdt::test
