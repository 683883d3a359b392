// Our <sys/sdt.h> makes the markers that SystemTap's does, and more of them known.
#include <gmock/gmock.h>

#include "provider/observe.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

const Lines kHits = {"none",          "two -5 \"word\"", "twelve 1 2 3 4 5 6 7 8 9 10 11 12",
                     "variadic 1",    "guarded 7",       "raw 41 9",
                     "operands -5 2", "assembly -6 3"};

std::string compat_flag() { return "-I" + source_path("include/sdt/compat"); }

// The assembly is a step of its own, as it takes none of the C flags.
std::string build_macros(const Scratch& scratch, const std::string& compiler,
                         const Command& flags) {
  const auto assembly = build(scratch,
                              {compiler, compat_flag(), "-Wno-pedantic", "-w", "-c",
                               source_path("fixtures/compat/assembly.S")},
                              "assembly.o");
  return build(scratch, Command{compiler, compat_flag(), assembly} + flags +
                            Command{source_path("fixtures/compat/macros.c")});
}

TEST(Compat, FiresEveryKindOfMacro) {
  REQUIRE_PROGRAM("gdb-multiarch");
  REQUIRE_PROGRAM("clang");
  const struct {
    const char* compiler;
    Command flags;
  } cases[] = {
      {"gcc",
       {"-O0", "-std=gnu89", "-Wdeclaration-after-statement", "-Wc++-compat",
        "-Wbad-function-cast"}},
      {"gcc", {"-O2", "-xc++", "-std=c++11", "-flto"}},
      {"clang", {"-O2", "-std=c99", "-flto", "-fuse-ld=lld"}},
      {"clang", {"-O0", "-xc++"}},
      {"gcc", {"-O1", "-xc++", "-std=c++98"}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.compiler + c.flags[1]);
    const Scratch scratch;
    const auto program = build_macros(scratch, c.compiler, c.flags);
    EXPECT_THAT(declarations_in(program),
                IsSupersetOf({"old:two(negative:int16, word:str)", "old:variadic(argc:int32)",
                              "old:operands(arg1:int16, arg2:int32)"}));
    for (const auto& site : sites_of(program)) {
      const bool is_in_assembly =
          site.name == "raw" || site.name == "operands" || site.name == "assembly";
      EXPECT_EQ(site.has_wide_nop, !is_in_assembly) << site.name;
      EXPECT_NE(site.semaphore, std::nullopt) << site.name;
    }
    EXPECT_EQ(hits_under_gdb(scratch, program), kHits);
  }
}

TEST(Compat, TakesArgumentsOfAnyTypeInAnyDialect) {
  REQUIRE_PROGRAM("gdb-multiarch");
  REQUIRE_PROGRAM("clang");
  for (const auto& compiler :
       {Command{"gcc", "-std=c89", "-O2"}, Command{"clang", "-std=c89", "-O0"},
        Command{"gcc", "-std=c++98", "-xc++", "-O0"},
        Command{"clang", "-std=c++98", "-xc++", "-O2"},
        Command{"gcc", "-std=c++17", "-xc++", "-O2"}}) {
    SCOPED_TRACE(compiler[0] + compiler[1]);
    const Scratch scratch;
    const auto program = build(
        scratch, compiler + Command{compat_flag(), source_path("fixtures/compat/any_type.c")});
    EXPECT_THAT(declarations_in(program),
                ElementsAre("any:large(wide:ptr, arg2:ptr)", testing::StartsWith("any:null("),
                            testing::StartsWith("any:plain(level:int32, arg2:int32, word:str"),
                            "any:pointers(argv:ptr, numbers:ptr, make_triple:ptr)",
                            "any:small(pair:uint32, either:uint8, precise:double)"));
    // An address must lead to the value, also to that of a temporary.
    const auto script = scratch.write("any.gdb", R"(
      break -probe-stap any:small
      break -probe-stap any:large
      break -probe-stap any:plain
      run
      printf "small %x %d %lx\n", $_probe_arg0, $_probe_arg1, $_probe_arg2
      continue
      printf "large %ld %ld\n", ((long*)$_probe_arg0)[1], *(long*)$_probe_arg1
      continue
      printf "plain %d %d %s %x %d\n", $_probe_arg0, $_probe_arg1, $_probe_arg2, $_probe_arg3, $_probe_arg4
    )");
    EXPECT_THAT(
        lines(output_of({"gdb-multiarch", "-nx", "-batch", "-readnever", "-x", script, program})),
        IsSupersetOf(
            {"small 20001 7 4000000000000000", "large -1 41", "plain -2 -3 word 3f800000 -1"}));
  }
}

TEST(Compat, KernelRaisesTheProgramsSemaphoreUnderLld) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("ld.lld");
  const Scratch scratch;
  const auto program = build_macros(scratch, "gcc", {"-O1", "-fuse-ld=lld"});
  const KernelEvents events(program, {"old:guarded"});
  events.set_enabled(true);
  EXPECT_EQ(output_of({program}), "guarded 1\n");
  EXPECT_THAT(events.take(), ElementsAre("guarded arg1=7"));
}

TEST(Compat, StandsInOnlyWhenAsked) {
  REQUIRE_FILE("/usr/include/x86_64-linux-gnu/sys/sdt.h");
  const Scratch scratch;
  const auto source = scratch.write("a.c",
                                    "#include <sys/sdt.h>\n"
                                    "int main(int count, char** words) { DTRACE_PROBE2(my-shop, "
                                    "order-paid, count, words); return 0; }\n");
  EXPECT_THAT(declarations_in(build(scratch, {"gcc", source})),
              ElementsAre("my-shop:order-paid(arg1:int32, arg2:uint64)"));
  const auto ours = build(scratch, {"gcc", compat_flag(), source});
  EXPECT_THAT(declarations_in(ours), ElementsAre("my-shop:order-paid(count:int32, words:ptr)"));
  EXPECT_EQ(sites_of(ours).at(0).semaphore, std::nullopt);
  EXPECT_THAT(declarations_in(build(scratch, {"gcc", compat_flag(), "-DSDT_DISABLE", source})),
              ElementsAre());
}

}  // namespace
}  // namespace sdt::test
