// Source lines, inlined calls and the compiler's copies of functions.
#include "values/reading.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Values, OfLocalsAreReadAtEachPassOfALine) {
  for (const Command& compiler : kCompilersOfC) {
    SCOPED_TRACE(join(compiler, " "));
    build(compiler, "orders.c");
    EXPECT_THAT(trace({"-e", line_with("in the loop"), "--show", "i,price"}).values(),
                ElementsAre("i=0 price=40", "i=1 price=50", "i=2 price=60"));
    EXPECT_THAT(trace({"-e", "app:" + line_with("after the loop"), "--show", "sum"}).values(),
                ElementsAre("sum=1172"));
  }
}

TEST_F(Values, ThatOnlyTheEntryHadAreKeptFromThere) {
  build({"gcc", "-O2"}, "orders.c");
  ASSERT_THAT(output_of({"readelf", "--debug-dump=loc", scratch_ / "app"}),
              HasSubstr("DW_OP_entry_value"));
  expect_readings({"-e", line_with("after the loop")}, {{"bonus", "1001"}, {"fee", "21"}});
}

TEST_F(Values, ThatAreOptimisedOutNameALineThatHasThem) {
  build_app(scratch_, {"gcc", "-O2", "-g"}, "app.c", R"(
    __attribute__((noipa)) int pass(int n) { return n; }
    int main() {
      int early = pass(1);
      pass(early);
      return pass(0) + pass(0);
    })");
  EXPECT_THAT(ask({"-e", "app.c:6", "--show", "early"}).err,
              HasSubstr("optimised out here; app.c:5 has it"));
  const Result blank = ask({"-e", "app.c:1"});
  EXPECT_NE(blank.status, 0);
  EXPECT_THAT(blank.err, HasSubstr("the next that has is 2"));
}

TEST_F(Values, InlinedCallsCountOnceAndMakeNoPairs) {
  build({"clang", "-O2"}, "orders.c");
  for (const std::string& probe : {line_with("sink = n"), std::string("app:tally:entry")})
    EXPECT_THAT(ask({"-e", probe}).err, HasSubstr("unrolled loop"));
  for (const Command& compiler : {Command{"gcc", "-O2"}, Command{"gcc", "-O3", "-funroll-loops"},
                                  Command{"clang", "-O2", "-fno-unroll-loops"}}) {
    SCOPED_TRACE(join(compiler, " "));
    build(compiler, "orders.c");
    const auto counted = [&](const Command& flags) {
      return members(ask(flags + Command{"--count", "--json"}).out, "count", "/count");
    };
    EXPECT_EQ(counted({"-e", "app:tally:entry"}), "[10]");
    EXPECT_EQ(counted({"-e", line_with("sink = n")}), "[10]");
    EXPECT_EQ(counted({"-e", "app:tall?:entry"}), "[1]");
    EXPECT_EQ(counted({"-e", "app:tall?:entry", "--inlined"}), "[10]");
    const std::string timed = ask({"-e", "app:tally:entry", "--latency", "return", "--json"}).out;
    EXPECT_EQ(members(timed, "hist", "/count"), "[1]");
    EXPECT_EQ(members(timed, "lost", "/reason"), R"(["inlined"])");
    EXPECT_EQ(members(timed, "lost", "/count"), "[9]");
  }
}

TEST_F(Values, AFunctionIncludesItsCopies) {
  build_app(scratch_, {"g++", "-O2", "-g"}, "app.cpp", R"(
    struct Till {
      int rate, unused;
      __attribute__((noinline)) int charge(int items) { return rate * items; }
    };
    int main(int argc, char**) { return Till{argc}.charge(argc + 4) - 5; })");
  ASSERT_THAT(output_of({"nm", scratch_ / "app"}), HasSubstr(".isra"));
  EXPECT_THAT(trace({"-e", "app:Till::charge:entry", "--show", "items"}).values(),
              ElementsAre("items=5"));
}

}  // namespace
}  // namespace sdt::test
