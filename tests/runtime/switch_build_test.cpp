// <sdt/switch.h> under every compiler, linker and architecture, and what it compiles to.
#include <gmock/gmock.h>

#include <set>

#include "base/files.h"
#include "base/text.h"
#include "elf/switches.h"
#include "provider/toolchains.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string switch_source(const std::string& name) {
  return source_path("fixtures/switches/" + name);
}

std::set<std::string> sound_switches(const std::string& path) {
  const Switches switches = read_switches(ElfFile(path));
  EXPECT_EQ(switches.warnings, Lines{});
  std::set<std::string> names;
  for (const Site& site : switches.sites) {
    EXPECT_EQ(site.problem, std::nullopt) << site.name;
    names.insert(probe_name(site));
  }
  return names;
}

const std::set<std::string> kPlainSwitches{"c:left", "c:right", "linux:bare", "linux:gc__start"};

class SwitchMatrix : public testing::TestWithParam<Toolchain> {};

TEST_P(SwitchMatrix, EverySiteIsListedAndObeys) {
  REQUIRE_PROGRAM(GetParam()[0]);
  REQUIRE_PROGRAM("ld." + GetParam()[1]);
  const Scratch scratch;
  const Command sources{switch_source("plain.c"), switch_source("shapes.cpp"),
                        switch_source("shapes_second.cpp")};
  const auto file = build_linked(scratch, GetParam(), sources, switch_source("shapes_main.c"));
  EXPECT_EQ(sound_switches(file).size(), 10);
  EXPECT_EQ(output_of({scratch / "app"}),
            "inline=0 template=0 second=0 guards=0 lambda=0 constructor=0\n"
            "left=0 right=0 evaluated=0\n");
  EXPECT_EQ(output_of({scratch / "app"}, {.env = {"SDT_ON=cxx,c:left"}}),
            "inline=1 template=3 second=2 guards=3 lambda=1 constructor=1\n"
            "left=1 right=0 evaluated=0\n");
}

INSTANTIATE_TEST_SUITE_P(With, SwitchMatrix, testing::ValuesIn(tested_toolchains()),
                         [](const auto& each) {
                           return join({each.param.begin(), each.param.end()}, "_");
                         });

class SwitchFlags : public testing::TestWithParam<Target> {};

TEST_P(SwitchFlags, KeepTheApiOnOtherArchitectures) {
  const Target& target = GetParam();
  const std::string gcc = target.triple.empty() ? "gcc" : target.triple + "-gcc";
  REQUIRE_PROGRAM(gcc);
  Command emulator;
  if (!target.qemu.empty()) {
    REQUIRE_PROGRAM(target.qemu);
    emulator = {target.qemu};
  }
  const Scratch scratch;
  const Command flags{"-O2", "-static", "-DSDT_SWITCH_FLAGS", target.flag, "-D_GNU_SOURCE"};
  const std::string program = build(
      scratch, Command{gcc, switch_source("flags.c"), switch_source("plain.c"),
                       source_path("src/runtime/switches.c"), source_path("src/runtime/lock.c"),
                       source_path("src/runtime/code_copy.c")} +
                   flags);
  EXPECT_EQ(sound_switches(program), kPlainSwitches);
  EXPECT_EQ(output_of(emulator + Command{program}, {.env = {"SDT_ON=c:left"}}),
            "left=1 right=0 evaluated=0\nleft=0 right=1 evaluated=0\n");
}

INSTANTIATE_TEST_SUITE_P(On, SwitchFlags, testing::ValuesIn(tested_targets()),
                         [](const auto& each) { return each.param.name; });

class SwitchHeader : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { REQUIRE_PROGRAM(GetParam()); }

  [[nodiscard]] std::string build_plain(const Command& flags) const {
    return build(scratch_,
                 Command{GetParam(), "-O2", "-DWITH_MAIN", switch_source("plain.c")} + flags);
  }
  [[nodiscard]] Result compile(const std::string& name, const std::string& code,
                               const Command& flags) const {
    const std::string source = scratch_.write(name, "#include <sdt/switch.h>\n" + code);
    return run(Command{GetParam(), "-c", source, "-o", scratch_ / "out.o"} + strict_flags() +
               flags);
  }

  Scratch scratch_;
};

TEST_P(SwitchHeader, OffIsOneNopWithTheBodyOutOfLine) {
  REQUIRE_PROGRAM("objdump");
  const Result result =
      compile("hot.c",
              "int slow(int);\n"
              "int hot(int x) { SDT_PRINTF(p, n, \"%d\", slow(x)); return x + 1; }\n",
              {"-O2", "-fcf-protection=none"});
  ASSERT_EQ(result.status, 0) << result;
  const std::string listing = output_of(
      {"objdump", "--disassemble=hot", "--no-show-raw-insn", "--no-addresses", scratch_ / "out.o"});
  const std::string path = listing.substr(listing.find("<hot>:"));
  const std::string until_return = path.substr(0, path.find("\tret"));
  EXPECT_THAT(until_return, HasSubstr("nopw"));
  EXPECT_THAT(until_return,
              Not(testing::ContainsRegex("\t(j[a-z]+|call|cmp[a-z]?|test[a-z]?) |%rip")));
}

TEST_P(SwitchHeader, ChecksFormatsAlsoWhenDisabled) {
  for (const char* flag : {"-USDT_DISABLE", "-DSDT_DISABLE"}) {
    const Result result =
        compile("bad.c", "void f(void) { SDT_PRINTF(p, n, \"%s\", 1); }\n", {flag});
    EXPECT_NE(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr("format")) << flag;
  }
}

TEST_P(SwitchHeader, IsCleanInEveryDialect) {
  const std::string code =
      "#include <link.h>\n#include <stdlib.h>\n#include <unistd.h>\n#include <sdt/probe.h>\n"
      "int f(int x);\n"
      "int f(int x) { SDT_PRINTF(p, n, \"%d\", x); return sdt_switch_set(\"p\", SDT_SWITCH(p, m)); "
      "}\n";
  const Command warnings{"-O1", "-Wshadow", "-Wconversion", "-Wcast-qual", "-Wundef"};
  for (const char* standard : {"-std=c99", "-std=gnu2x", "-std=c++11", "-std=gnu++20"}) {
    const char* name = std::string_view(standard).find("++") != std::string::npos ? "a.cpp" : "a.c";
    const Result result = compile(name, code, warnings + Command{standard});
    EXPECT_EQ(result.status, 0) << standard << result;
  }
}

TEST_P(SwitchHeader, PrintfKeepsErrno) {
  const std::string source = scratch_.write(
      "errno.c",
      "#include <sdt/switch.h>\n"
      "int main(void) { fclose(stderr); errno = 42; SDT_PRINTF(p, n, \"x\"); return errno; }\n");
  EXPECT_EQ(run({build(scratch_, {GetParam(), source})}, {.env = {"SDT_ON=p"}}).status, 42);
}

TEST_P(SwitchHeader, DisabledLeavesNothing) {
  const std::string program = build_plain({"-DSDT_DISABLE"});
  EXPECT_EQ(output_of({program}, {.env = {"SDT_ON=*"}}), "left=0 right=0 evaluated=0\n");
  EXPECT_THAT(read_file(program), Not(HasSubstr("SDT_ON")));
}

TEST_P(SwitchHeader, IdenticalCodeFoldingKeepsSwitchesApart) {
  for (const std::string linker : {"gold", "lld", "mold"}) {
    REQUIRE_PROGRAM("ld." + linker);
    const auto program =
        build_plain({"-ffunction-sections", "-fuse-ld=" + linker, "-Wl,--icf=all"});
    EXPECT_EQ(output_of({program}, {.env = {"SDT_ON=c:left"}}), "left=1 right=0 evaluated=0\n");
  }
}

INSTANTIATE_TEST_SUITE_P(With, SwitchHeader, testing::Values("gcc", "clang"),
                         [](const auto& each) { return std::string(each.param); });

class SwitchTable : public testing::Test {
 protected:
  // Of a copy of the fixture in which the first `old_bytes` are replaced.
  Switches with_change(std::string_view old_bytes, std::string_view new_bytes) {
    std::string bytes = read_file(fixture("switches/switch_plain"));
    bytes.replace(bytes.find(old_bytes), new_bytes.size(), new_bytes);
    return read_switches(ElfFile(scratch_.write("changed", bytes)));
  }

  Scratch scratch_;
};

TEST_F(SwitchTable, IsListedInAnObjectFileButHasNoPlaces) {
  const auto object = build(scratch_, {"gcc", "-c", switch_source("plain.c")});
  const Switches switches = read_switches(ElfFile(object));
  EXPECT_EQ(switches.warnings, Lines{});
  ASSERT_EQ(switches.sites.size(), 4);
  EXPECT_THAT(switches.sites[0].problem.value_or(""), HasSubstr("object file"));
}

TEST_F(SwitchTable, TellsOfANewerVersionOfDamageAndOfRewrittenCode) {
  using namespace std::string_view_literals;
  EXPECT_THAT(with_change("\0\1\0\0sdt\0\1"sv, "\0\1\0\0sdt\0\2"sv).warnings,
              ElementsAre(HasSubstr("version 2")));
  EXPECT_THAT(with_change("c:right", "c;").warnings, ElementsAre(HasSubstr("damaged")));
  const Switches rewritten = with_change("\x66\x2e\x0f\x1f\x84\xe9", "\x90");
  EXPECT_EQ(std::count_if(rewritten.sites.begin(), rewritten.sites.end(),
                          [](const Site& site) { return site.problem.has_value(); }),
            1);
}

}  // namespace
}  // namespace sdt::test
