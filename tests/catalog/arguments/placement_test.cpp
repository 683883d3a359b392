// Calls that the generated ones do not cover, and what is said about values that may mislead.
#include <fmt/format.h>

#include "base/text.h"
#include "building.h"

namespace sdt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Placement : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    for (const char* compiler : {"gcc", "clang"}) REQUIRE_PROGRAM(compiler);
  }

  Scratch scratch_;
};

TEST_F(Placement, WideAndNarrowNumbersBecomeTheNearestDoubleOrNothing) {
  const std::pair<const char*, const char*> cases[] = {
      {"1.5", "x=1.5 y=1.5 z=1.5 half=1.5"},
      {"-0.1", "x=-0.1 y=-0.1 z=-0.1 half=-0.0999755859375"},
      {"0", "x=0 y=0 z=0 half=0"},
      {"0x1p-24",
       "x=5.960464477539063e-08 y=5.960464477539063e-08 z=5.960464477539063e-08 "
       "half=5.960464477539063e-08"},
      {"(1 + 0x1p-53Q)", "x=1 y=1 z=1 half=1"},
      {"(1 + 0x1p-53Q + 0x1p-100Q)", "x=1 y=1 z=1.0000000000000002 half=1"},
      {"(2 - 0x1p-60Q)", "x=2 y=2 z=2 half=2"},
      {"1e400Q", "x=null y=null z=null half=\"Infinity\""},
      {"1e-400Q", "x=null y=null z=null half=0"},
      {"-__builtin_inf()", R"(x="-Infinity" y="-Infinity" z="-Infinity" half="-Infinity")"},
      {"__builtin_nan(\"\")", R"(x="NaN" y="NaN" z="NaN" half="NaN")"}};
  std::string source =
      "#define EIGHT(x) x, x, x, x, x, x, x, x\n"
      "void f(long double x, _Float64x y, EIGHT(double), _Float128 z, _Float16 half) {}\n"
      "int main() {\n";
  for (const auto& [value, _] : cases)
    source += fmt::format("f({0}, {0}, EIGHT(0), {0}, {0});\n", value);
  build_app(scratch_, {"gcc", "-g"}, "app.c", source + "}");
  TracedApp traced = trace_app(scratch_, {"-e", "app:f:entry"});
  ASSERT_EQ(traced.events.size(), std::size(cases));
  for (auto& event : traced.events) {
    for (int i = 3; i <= 10; ++i) event["args"].erase(fmt::format("arg{}", i));
  }
  for (std::size_t i = 0; i < std::size(cases); ++i) EXPECT_EQ(traced.values()[i], cases[i].second);
  EXPECT_THAT(traced.warnings(), testing::Contains(HasSubstr("rounded")));
  EXPECT_EQ(trace_app(scratch_, {"-e", "app:f:entry", "--where", "x > 1.2"}).events.size(), 2U);
}

TEST_F(Placement, ArgumentsPastTheLastThatCanBeReadAreSaidToBeLeftOut) {
  std::vector<std::string> parameters;
  std::vector<std::string> values;
  for (int i = 1; i <= 26; ++i) {
    parameters.push_back(fmt::format("const char* p{}", i));
    values.push_back(fmt::format("\"{}\"", i));
  }
  build_app(scratch_, {"gcc", "-g"}, "app.c",
            fmt::format("void f({}) {{}} int main() {{ f({}); }}", join(parameters, ","),
                        join(values, ",")));
  const TracedApp traced = trace_app(scratch_, {"-e", "app:f:entry"});
  EXPECT_THAT(traced.values(), ElementsAre(testing::EndsWith(R"(p23="23" p24="24")")));
  EXPECT_THAT(traced.warnings(), ElementsAre(HasSubstr("26 arguments, and only the first 24")));
}

TEST_F(Placement, OddFunctionsOfCShowWhatWasPassed) {
  const std::string source = R"(
    volatile long sink;
    #define CALLED __attribute__((noinline, noclone))
    CALLED void f_old(a, b, c, d, e, f, g, h, last) float a, b, c, d, e, f, g, h, last; { sink = last; }
    CALLED void f_register(register long a, register long b) { sink = a; sink = b; }
    CALLED void f_swaps(long a, long b) { long t = a; a = b; b = t; sink = a - b; }
    CALLED __attribute__((ms_abi)) void f_windows(long a, long b, long c, long d, long e) {
      sink = a + b + c + d + e;
    }
    int main() {
      volatile long one = 1;
      f_old(0., 0., 0., 0., 0., 0., 0., 0., 2.5 * one);
      f_register(one, one + 1);
      f_swaps(one, one + 1);
      f_windows(one, one + 1, one + 2, one + 3, one + 4);
    })";
  for (const Command& compiler :
       {Command{"gcc", "-O0"}, Command{"gcc", "-O0", "-fstack-protector-all"},
        Command{"gcc", "-O2"}, Command{"gcc", "-O2", "-gdwarf-4", "-gsplit-dwarf"},
        Command{"clang", "-O0", "-fomit-frame-pointer"}}) {
    build_app(scratch_, compiler + Command{"-g"}, "app.c", source);
    EXPECT_THAT(
        trace_app(scratch_, {"-e", "app:f_*:entry"}).values(),
        ElementsAre(testing::EndsWith("last=2.5"), "a=1 b=2", "a=1 b=2", "a=1 b=2 c=3 d=4 e=5"))
        << join(compiler, " ");
  }
  build_app(scratch_, {"clang", "-O2", "-g"}, "app.c", source);
  EXPECT_THAT(trace_app(scratch_, {"-e", "app:f_swaps:entry"}).values(),
              ElementsAre(testing::AnyOf("a=1 b=2", "a=null b=null")));
}

TEST_F(Placement, ACloneHasItsArgumentsOnlyWhereDwarfSays) {
  const std::string source = R"(
    volatile int sink;
    __attribute__((noinline)) static void f(int dropped, int kept) { sink = kept; }
    int main(int count) { f(count, count + 1); f(count + 2, count + 3); })";
  build_app(scratch_, {"gcc", "-O2", "-g"}, "app.c", source);
  EXPECT_EQ(listed_places(list_app(scratch_, ":f.*:entry")), "dropped= kept=-4@%rdi");
  build_app(scratch_, {"gcc", "-O2"}, "app.c", source);
  EXPECT_THAT(trace_app(scratch_, {"-e", ":f.*:entry(a:int32)"}).warnings(),
              ElementsAre(HasSubstr("changed the parameters of this copy")));
}

TEST_F(Placement, WithoutDwarfItSaysOnceThatValuesAreRegistersAndOnlyIfTheyAreUsed) {
  build_app(
      scratch_, {"gcc"}, "app.c",
      "int f1(int n) { return n; } int f2(int n) { return n; } int main() { f1(-8); f2(1); }");
  const TracedApp traced = trace_app(scratch_, {"-e", "app:f?:entry"});
  EXPECT_THAT(traced.values().at(0), testing::StartsWith("arg1=4294967288 "));
  EXPECT_THAT(traced.warnings(), ElementsAre(HasSubstr("f:entry(fd:int32")));
  EXPECT_THAT(trace_app(scratch_, {"-e", "app:f1:return", "--by", "retval"}).warnings(),
              ElementsAre(HasSubstr("f:return(retval:int32)")));
  for (const Command& quiet :
       {Command{"-e", "app:f1:*", "--count"}, Command{"-e", "app:f1:entry(n:int32)"},
        Command{"-e", "app:f1:entry", "--latency", "return"}}) {
    EXPECT_THAT(trace_app(scratch_, quiet).warnings(), IsEmpty()) << quiet[1];
  }
}

TEST_F(Placement, WithoutDwarfRustIsDoubtedAndGoIsNotRead) {
  build_app(
      scratch_, {"gcc"}, "app.c",
      "void f(int) asm(\"_ZN3app1f17h0123456789abcdefE\"); void f(int n) {} int main() { f(1); }");
  EXPECT_THAT(trace_app(scratch_, {"-e", "app:_ZN3app1f*:entry(n:int32)"}).warnings(),
              ElementsAre(HasSubstr("Rust")));
  build_app(scratch_, {"gcc", "-fno-asynchronous-unwind-tables"}, "app.c",
            "__attribute__((section(\".go.buildinfo\"))) char mark = 1; int f(int n) { return n; }"
            "int main() { f(1); }");
  EXPECT_EQ(listed_places(list_app(scratch_, ":f:entry(n)")), "n=");
  EXPECT_THAT(listed_places(list_app(scratch_, ":f:return")), testing::EndsWith("retval="));
  EXPECT_THAT(listed_places(list_app(scratch_, ":f:return(n:int32)")),
              testing::EndsWith("n=-4@%rax"));
}

TEST_F(Placement, AnUnknownConventionShowsOnlyWhatDwarfPlaces) {
  build_app(scratch_, {"clang", "-g"}, "app.c",
            "struct Pair { int a, b; };"
            "__attribute__((regcall)) struct Pair f(long a, long b) { return (struct Pair){a, b}; }"
            "int main() {}");
  EXPECT_EQ(listed_places(list_app(scratch_, ":*_f:entry")), "a= b=-8@%rcx");
  EXPECT_THAT(list_app(scratch_, ":*_f:return").out,
              AllOf(HasSubstr("retval"), HasSubstr("of its own")));
}

}  // namespace
}  // namespace sdt::test
