#include "edition/twin.h"

#include "files.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

constexpr const char* kPlainStep = "result=21 hooks=0 audit=0";
constexpr const char* kHookedStep = "result=21 hooks=3 audit=0";

std::string ask(Child& child, const std::string& command) {
  child.send(command + "\n");
  return child.read_line();
}

class TwinTest : public testing::Test {
 protected:
  std::string make(const std::string& name) {
    output_of({tool("sdt-edition"), "twin", "--calls", "hook", fixture("edition/" + name), "-o",
               scratch_ / name});
    return scratch_ / name;
  }

  std::string answers(const std::string& commands, const RunOptions& options = {}) {
    Child child({program_}, options);
    child.send(commands);
    const Result result = child.finish();
    EXPECT_EQ(result.status, 0) << result;
    return result.err + result.out;
  }

  // Compiles `source`, and tries to make a twin of it.
  Result twin_of(const std::string& source, const Command& flags, const char* name = "a.c") {
    output_of(Command{"gcc", "-O2", scratch_.write(name, source), "-o", scratch_ / "a"} + flags);
    return edition_tool({"twin", "--calls", "hook", scratch_ / "a", "-o", scratch_ / "twin"});
  }

  Scratch scratch_;
  std::string library_ = make("libtwin_library.so");
  std::string program_ = make("twin_program");
};

TEST_F(TwinTest, SwapsTheProgramAndItsLibrary) {
  Child child({program_});
  EXPECT_EQ(ask(child, "step"), kPlainStep);
  EXPECT_EQ(ask(child, "instrumented"), "success");
  EXPECT_EQ(ask(child, "instrumented"), "success");
  EXPECT_EQ(ask(child, "step"), kHookedStep);
  EXPECT_THAT(ask(child, "fancy"), HasSubstr("no such edition"));
  EXPECT_EQ(ask(child, "close\nplain"), "success") << "a daemon closes all descriptors";
  EXPECT_EQ(ask(child, "step"), kPlainStep);
}

TEST_F(TwinTest, TheEnvironmentChoosesAtStartUp) {
  EXPECT_THAT(answers("step\n", {.env = {"SDT_EDITION=instrumented", "SDT_ON=twin:audit"}}),
              "result=21 hooks=3 audit=1\n");
  EXPECT_THAT(answers("step\n", {.env = {"SDT_EDITION=fancy"}}),
              AllOf(HasSubstr("no such edition"), HasSubstr(kPlainStep)));
}

TEST_F(TwinTest, AHundredThousandSwapsUnderFourThreads) {
  EXPECT_EQ(answers("race 100000\n"), "failures=0 wrong=0 switch=not-always\n");
}

TEST_F(TwinTest, SwitchesKeepTheirState) {
  EXPECT_THAT(lines(answers("on\ninstrumented\nstep\noff\nplain\nstep\n")),
              testing::ElementsAre("success", "result=21 hooks=3 audit=1", "success", kPlainStep));
  EXPECT_EQ(answers("on\nrace 5000\n"), "failures=0 wrong=0 switch=always\n");
}

TEST_F(TwinTest, SwitchesKeepTheirStateInAHardenedProcess) {
  scratch_.copy(build_path("lib/libsdt.so.0"));
  const auto got =
      lines(answers("on\nharden\ninstrumented\nstep\nplain\nstep\n",
                    {.env = {"LD_LIBRARY_PATH=" + scratch_.path()}, .unprivileged = true}));
  if (!got.empty() && got[0] != "0") GTEST_SKIP() << "needs Linux 6.3";
  EXPECT_THAT(got, testing::ElementsAre("0", "success", "result=21 hooks=3 audit=1", "success",
                                        "result=21 hooks=0 audit=1"));
}

TEST_F(TwinTest, ASwapIsOneMappingCall) {
  REQUIRE_PROGRAM("strace");
  scratch_.copy(fixture("edition/libtwin_library.so"));
  Child child({"strace", "-e", "trace=%memory,write", program_});
  child.send("step\ninstrumented\n");
  const auto calls = lines(child.finish().err);
  ASSERT_GE(calls.size(), 4U);
  EXPECT_THAT(std::vector(calls.end() - 4, calls.end() - 1),
              testing::ElementsAre(HasSubstr("write(1, \"result"), HasSubstr("MAP_FIXED"),
                                   HasSubstr("write(1, \"success")));
}

TEST_F(TwinTest, AUprobeSeesEitherEditionAndForbidsSwaps) {
  REQUIRE_ROOT();
  Child child({program_});
  for (const auto& [now, other] : {std::pair("plain", "instrumented"), {"instrumented", "plain"}}) {
    EXPECT_EQ(ask(child, now), "success");
    const std::string step = ask(child, "step");
    Child tracer({tool("sdt-trace"), "--engine", "kernel", "-p", child.pid_text()});
    tracer.await_err("tracing");
    EXPECT_THAT(ask(child, other), HasSubstr("probe or breakpoint"));
    EXPECT_EQ(ask(child, "step"), step) << "no module has changed";
    tracer.await_out("value=6");
    tracer.signal(SIGINT);
    EXPECT_EQ(tracer.finish().status, 0);
  }
  EXPECT_EQ(ask(child, "plain"), "success");
}

TEST_F(TwinTest, AMarkerPatchedInProcessForbidsSwaps) {
  Child tracer({tool("sdt-trace"), "--engine", "inprocess", "--", program_});
  tracer.send("instrumented\nstep\n");
  EXPECT_THAT(tracer.finish().out,
              AllOf(HasSubstr("probe or breakpoint"), HasSubstr(kPlainStep), HasSubstr("value=6")));
}

TEST_F(TwinTest, SwapsAfterItsFilesAreReplaced) {
  Child child({program_});
  EXPECT_EQ(ask(child, "step"), kPlainStep);
  replace_file(program_, "another");
  replace_file(library_, "another");
  EXPECT_EQ(ask(child, "instrumented"), "success");
  EXPECT_EQ(ask(child, "step"), kHookedStep);
  EXPECT_THAT(ask(child, "close\nplain"), HasSubstr("gone or replaced"));
  EXPECT_EQ(ask(child, "step"), kHookedStep);
}

TEST_F(TwinTest, ApplyChoosesTheEditionThatItStartsIn) {
  const std::string before = read_file(program_);
  EXPECT_EQ(edition_tool({"apply", "--edition", "instrumented", program_}).status, 0);
  EXPECT_EQ(editions_of(program_)["current"], "instrumented");
  EXPECT_THAT(lines(answers("step\nplain\nstep\n")),
              testing::ElementsAre("result=21 hooks=2 audit=0", "success", kPlainStep));
  EXPECT_EQ(edition_tool({"apply", "--edition", "plain", program_}).status, 0);
  EXPECT_TRUE(read_file(program_) == before);
  REQUIRE_FILE(kJsonSchemaModule);
  expect_valid(edition_tool({"list", program_}).out, "sdt-edition");
}

TEST_F(TwinTest, OutlivesGnuStripAndExplainsOthers) {
  output_of({"strip", program_, library_});
  EXPECT_EQ(edition_tool({"apply", program_}).status, 0);
  EXPECT_THAT(answers("instrumented\nstep\n"), HasSubstr(kHookedStep));
  output_of({"strip", "--remove-section", SDT_TWIN_SECTION, program_});
  EXPECT_THAT(answers("instrumented\nstep\n"), AllOf(HasSubstr("strip"), HasSubstr(kPlainStep)));
  expect_untouched({"list", program_}, program_, "a strip removed");
}

TEST_F(TwinTest, RefusesADamagedOrNewerEdition) {
  const std::string sound = read_file(program_);
  const std::pair<std::int64_t, const char*> cases[] = {
      {0, "damaged"}, {8, "newer"}, {17, "damaged"}, {100, "damaged"}, {-1, "damaged"}};
  for (const auto& [position, cause] : cases) {
    replace_file(program_, sound);
    damage(program_, SDT_TWIN_SECTION, position);
    EXPECT_THAT(answers("instrumented\nstep\n"), AllOf(HasSubstr(cause), HasSubstr(kPlainStep)));
    expect_untouched({"apply", "--edition", "instrumented", program_}, program_, cause);
  }
}

TEST_F(TwinTest, RefusesWhatItCannotRewrite) {
  const std::string hook = "volatile int n; __attribute__((noinline)) void hook(void) { n++; }\n";
  const Command relocations = {"-Wl,--emit-relocs"};
  expect_refusal(twin_of(hook + "int main() { hook(); }", {}), 1, "--emit-relocs");
  expect_refusal(twin_of(hook + "int main() {}", relocations), 1, "has no call to hook");
  expect_refusal(
      twin_of(hook + "int main() { void (*volatile p)(void) = hook; p(); }", relocations), 1,
      "unknown call form");
  expect_refusal(
      twin_of(hook + "void f(void) { __asm__(\"jne hook\"); } int main() {}", relocations), 1,
      "unknown call form");
  EXPECT_FALSE(has_file(scratch_ / "twin"));
  expect_untouched({"twin", "--calls", "hook", program_, "-o", program_}, program_, "twin already");
}

TEST_F(TwinTest, FindsCallsThatHaveNoRelocation) {
  const Result result = twin_of(
      "volatile int n; __attribute__((noinline)) static void hook(void) { n++; }\n"
      "__attribute__((noinline)) void near(void) { hook(); hook(); }\n"
      "int main() { near(); return n; }",
      {"-Wl,--emit-relocs"});
  EXPECT_THAT(result.err, HasSubstr("does not use libsdt"));
  EXPECT_EQ(run({scratch_ / "a"}).status, 2);
  EXPECT_EQ(run({scratch_ / "twin"}).status, 0);
  const RunOptions preloaded{
      .env = {"LD_PRELOAD=" + build_path("lib/libsdt.so"), "SDT_EDITION=instrumented"}};
  EXPECT_EQ(run({scratch_ / "twin"}, preloaded).status, 2);
}

TEST_F(TwinTest, FindsTemplatesAndHooksInUnnamedNamespaces) {
  const Result result = twin_of(
      "volatile int n; template <class T> [[gnu::noipa]] void hook(T) { n += 1; }\n"
      "namespace { [[gnu::noipa]] void hook() { n += 2; } }\n"
      "[[gnu::noipa]] void hooked() { n += 4; }\n"
      "int main() { hook(1); hook('a'); hook(); hooked(); return n; }",
      {"-Wl,--emit-relocs"}, "a.cc");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(run({scratch_ / "twin"}).status, 4);
}

TEST_F(TwinTest, KeepsCallsToAFunctionThatWasFoldedWithAHook) {
  REQUIRE_PROGRAM("ld.lld");
  const auto source = [](const std::string& linkage) {
    return "volatile int n; __attribute__((noipa)) " + linkage + " void hook(void) { n++; }\n" +
           "__attribute__((noipa)) " + linkage + " void work(void) { n++; }\n" +
           "int main() { hook(); work(); work(); return n; }";
  };
  const Command folding = {"-ffunction-sections", "-fuse-ld=lld", "-Wl,--emit-relocs,--icf=all"};
  EXPECT_EQ(twin_of(source(""), folding).status, 0);
  EXPECT_EQ(run({scratch_ / "twin"}).status, 2);
  expect_refusal(twin_of(source("static"), folding), 1, "hook and work are at one address");
}

TEST(TwinToolchains, CompilersInstrumentationBecomesNops) {
  const Scratch scratch;
  const struct {
    Command compile;
    const char* calls;
    const char* hooks;
  } kinds[] = {
      {{"-pg", "-mfentry"}, "__fentry__", "1"},
      {{"-finstrument-functions"}, "__cyg_profile_func_enter,__cyg_profile_func_exit", "2"}};
  const Command toolchains[] = {{"gcc", "-fuse-ld=bfd", "-fPIC", "-fno-plt"},
                                {"gcc", "-fuse-ld=gold", "-fno-pie", "-no-pie"},
                                {"gcc", "-fuse-ld=mold"},
                                {"gcc", "-static"},
                                {"clang", "-fuse-ld=lld"}};
  for (const char* program : {"clang", "ld.gold", "ld.lld", "mold"}) REQUIRE_PROGRAM(program);
  for (const Command& toolchain : toolchains) {
    for (const auto& kind : kinds) {
      SCOPED_TRACE(toolchain[1] + " " + kind.calls);
      output_of(toolchain + kind.compile +
                Command{"-O2", "-I", source_path("include"), "-c", edition_source("traced_calls.c"),
                        "-o", scratch / "a.o"});
      output_of(toolchain + Command{scratch / "a.o", build_path("lib/libsdt.a"),
                                    "-Wl,--emit-relocs", "-o", scratch / "a"});
      output_of({tool("sdt-edition"), "twin", "--calls", kind.calls, scratch / "a", "-o",
                 scratch / "twin"});
      EXPECT_EQ(output_of({scratch / "twin"}), std::string("0:3:0 0:6:") + kind.hooks + " 0:9:0 ");
    }
  }
}

}  // namespace
}  // namespace sdt::test
