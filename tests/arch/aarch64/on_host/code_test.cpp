// What is particular to AArch64's instructions and calls, through each engine.
#include "tracing.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kSumOfShapes = "sum 4444478 count 4";

TEST_P(Questions, InstructionsKeepTheirMeaningWhereverTheyRun) {
  const std::string program = copy_fixture(scratch_, "shapes");
  ASSERT_THAT(run({program}).err, HasSubstr(kSumOfShapes));
  const Result result = run(tracer({"--json", "--count", "-e", "a.out:relative:", "-e",
                                    "a.out:own_pid:", "-e", "a.out:increment:", "--", program}));
  EXPECT_THAT(result.err, HasSubstr(kSumOfShapes));
  const Counts counts = counts_of(result);
  for (const auto& [name, count] : counts) EXPECT_EQ(count, 4) << name;
  // 42 instructions run, beside three entries and three returns. Neither engine takes the four of
  // the exclusive sequence, and the kernel refuses six literal loads and a system call.
  EXPECT_EQ(counts.size(), GetParam().needs_root ? 37 : 44) << result;
  for (const char* place : {"increment:4", "increment:c", "increment:10", "increment:14"})
    EXPECT_FALSE(counts.contains(place)) << place;
}

TEST_P(Questions, ALoopToTheFirstInstructionIsNoCall) {
  const Result result =
      run(tracer({"--json", "--count", "-e", "a.out:loop_on_*:entry", "-e",
                  "a.out:sometimes:return", "--", copy_fixture(scratch_, "shapes")}));
  EXPECT_EQ(counts_of(result), (Counts{{"loop_on_bit:entry", 4},
                                       {"loop_on_flags:entry", 4},
                                       {"loop_on_zero:entry", 4},
                                       {"sometimes:return", 4}}));
  EXPECT_THAT(result.err, Not(HasSubstr("warning")));
}

TEST_P(Questions, AConditionalTailCallGivesItsCalleesResult) {
  const auto events = records(run(tracer({"--json", "-e", "a.out:sometimes:return", "--",
                                          copy_fixture(scratch_, "shapes")})),
                              "event");
  EXPECT_EQ(column(events, "/args/retval"), "[6,7,3,4]");
}

TEST_P(Questions, AnnotationsNameInstructionsAndCallees) {
  const Result result = run(tracer(
      {"--count", "--annotate", "-e", "a.out:relative:", "--", copy_fixture(scratch_, "shapes")}));
  EXPECT_THAT(result.out, testing::ContainsRegex("4 .* stp x29, x30, \\[sp, #-0x10\\]!")) << result;
  EXPECT_THAT(result.out, testing::ContainsRegex("4 .* bl #0x[0-9a-f]+ <add_five>"));
}

TEST_P(Questions, ArgumentsAreWhereTheProcedureCallStandardPutsThem) {
  const bool sees_vectors = !GetParam().needs_root;
  const struct {
    const char* probe;
    const char* shown;
    std::string values;
  } cases[] = {
      {"many:entry", "a,b,c,d,e,f,g,h,i,last,depth", R"([-1,65535,-3,4,true,"six",7,8,-9,10,41])"},
      {"many:return", "retval", "[51]"},
      {"floats:entry", sees_vectors ? "a,b,d.values[3],e,last" : "d.values[3],e,last",
       sees_vectors ? "[1.5,2.5,9,10.5,11]" : "[9,10.5,11]"},
      {"floats:return", sees_vectors ? "retval" : "depth", sees_vectors ? "[13.5]" : "[41]"},
      {"wide:entry", "a,last", "[1,4]"},
      {"records:entry", "b.second,c.count,d.name,e.id,last", R"([2,4,"large",7,8])"},
      {"spilled:entry", "c.first,d,e.second,last", "[5,7,9,10]"},
      {"made:entry", "last", "[12]"}};
  for (const char* level : {"O0", "O2"}) {
    Command flags{"--json"};
    for (const auto& each : cases)
      flags = flags + Command{"-e",     std::string("a.out:") + each.probe,
                              "--show", each.shown,
                              "--and",  "--json"};
    flags.resize(flags.size() - 2);
    const Result result =
        run(tracer(flags + Command{"--", copy_fixture(scratch_, std::string("calls_") + level)}));
    const auto events = records(result, "event");
    ASSERT_EQ(events.size(), std::size(cases)) << result;
    for (const Json& event : events) {
      Json values = Json::array();
      for (const Json& value : event["args"]) values.push_back(value);
      EXPECT_EQ(values, Json::parse(cases[event["question"].get<int>() - 1].values))
          << level << event;
    }
  }
}

TEST_P(Questions, ALargeFileHasStubsAtBothEndsAndItsMiddleIsNamed) {
  const Result result =
      run(tracer({"--json", "--count", "-e", "libaarch64_large:first:entry", "-e",
                  "libaarch64_large:middle:entry", "-e", "libaarch64_large:last:entry", "--",
                  copy_fixture(scratch_, "large_user", "large")}));
  Counts expected{{"first:entry", 1}, {"last:entry", 1}};
  if (GetParam().needs_root) {
    expected["middle:entry"] = 1;
  } else {
    EXPECT_THAT(result.err,
                testing::ContainsRegex("middle:entry.* is not traced: .*within a jump's reach"));
  }
  EXPECT_EQ(counts_of(result), expected) << result;
}

TEST(Results, InMemoryAreSaidToBeUnavailable) {
  const Scratch scratch;
  const Result result = run({tool("sdt-trace"), "-e", "a.out:made:return", "--show", "retval", "--",
                             copy_fixture(scratch, "calls_O2")});
  EXPECT_THAT(result.err, HasSubstr("at an address that the function need not keep"));
}

TEST(Editions, AreRefusedWithTheReason) {
  const Scratch scratch;
  const Result result = run({tool("sdt-edition"), "list", copy_fixture(scratch, "shapes")});
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("editions exist only on x86-64"));
}

}  // namespace
}  // namespace sdt::test
