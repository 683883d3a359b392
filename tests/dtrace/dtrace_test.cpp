#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "base/files.h"
#include "dtrace/toolchain.h"
#include "elf/elf_file.h"
#include "provider/observe.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Uses the header that `dtrace -h` makes of store.d. It is both C and C++.
constexpr std::string_view kStoreProgram = R"(
#include <stdio.h>

#include "store.h"

typedef short level_t;

int main(void) {
  const unsigned char request[] = "get colour\r\n";
  const level_t level = -2;
  STORE_OPEN_START();
  STORE_GET(3, request + 4, 6);
  STORE_UNNAMED(9, "text");
  STORE_CONVERTED(200, -1, 2, 5, 0x10);
  STORE_OWN_TYPE(level);
  if (STORE_EITHER_ENABLED()) STORE_EITHER(level);
  printf("enabled %d %d\n", STORE_EITHER_ENABLED() != 0, store_either_semaphore != 0);
  return 0;
}
)";

class Dtrace : public testing::Test {
 protected:
  void SetUp() override {
    scratch_.copy(source_path("fixtures/compat/store.d"));
    scratch_.write("store.c", kStoreProgram);
  }

  Result dtrace(const Command& arguments, const Lines& env = {}) {
    return run(Command{tool("sdt-dtrace")} + arguments, {.env = env, .directory = scratch_.path()});
  }

  void generate() {
    ASSERT_EQ(dtrace({"-h", "-s", "store.d"}).status, 0);
    ASSERT_EQ(dtrace({"-G", "-s", "store.d"}).status, 0);
  }

  std::string in_scratch(const Command& command) {
    return output_of(command, {.directory = scratch_.path()});
  }

  [[nodiscard]] std::set<std::string> files() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(scratch_.path())) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  Scratch scratch_;
};

TEST_F(Dtrace, GivesMarkersTheNamesAndTypesOfTheFile) {
  REQUIRE_PROGRAM("gdb-multiarch");
  REQUIRE_PROGRAM("clang");
  generate();
  for (const auto& compiler : {Command{"gcc", "-std=c99", "-O2"}, Command{"gcc", "-xc++"},
                               Command{"clang", "-xc"}, Command{"clang", "-xc++", "-O2"}}) {
    SCOPED_TRACE(compiler[0] + compiler[1]);
    // No -I: the generated header finds ours.
    in_scratch(compiler + Command{"-Wall", "-Wextra", "-Wpedantic", "-Werror", "store.c", "-xnone",
                                  "store.o", "-o", "app"});
    EXPECT_THAT(
        declarations_in(scratch_ / "app"),
        ElementsAre("store:converted(small:uint8, big:int64, ratio:double, ok:bool, where:ptr)",
                    "store:either(level:int16)",
                    "store:get(connection:int32, key:str[keylen], keylen:int32)",
                    "store:open__start()", "store:own__type(level:int16)",
                    "store:unnamed(arg1:uint32, arg2:str)"));
    EXPECT_THAT(
        hits_under_gdb(scratch_, scratch_ / "app"),
        ElementsAre("open__start", "get 3 \"colour\" 6", "unnamed 9 \"text\"",
                    "converted 200 -1 4611686018427387904 1 16", "own__type -2", "either -2"));
  }
}

TEST_F(Dtrace, KernelRaisesItsSemaphores) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("ld.mold");
  generate();
  const auto program =
      build(scratch_, {"gcc", "-O2", "-flto", "-fuse-ld=mold", "store.c", "store.o"});
  EXPECT_EQ(output_of({program}), "enabled 0 0\n");
  const KernelEvents events(program, {"store:either"});
  events.set_enabled(true);
  EXPECT_EQ(output_of({program}), "enabled 1 1\n");
  EXPECT_THAT(events.take(), ElementsAre("either level=-2"));
}

TEST_F(Dtrace, NamesMacrosAndMarkersAsSystemTapDoes) {
  REQUIRE_FILE("/usr/bin/dtrace");
  scratch_.write("odd.d",
                 "provider My_db {\n  # file: it's a comment\n  probe a__b___c____d(int x)\n"
                 "  probe Mixed_Case();\n  probe 9p__walk();\n}\n");
  scratch_.write("odd.c",
                 "#include \"odd.h\"\nint main(void) {\n  MY_DB_A_B__C__D(1);\n  if "
                 "(MY_DB_MIXED_CASE_ENABLED()) MY_DB_MIXED_CASE();\n  MY_DB_9P_WALK();\n}\n");
  for (const auto& command : {std::string("/usr/bin/dtrace"), tool("sdt-dtrace")}) {
    in_scratch({command, "-h", "-s", "odd.d"});
    in_scratch({command, "-G", "-s", "odd.d"});
    Lines names;
    for (const auto& site : sites_of(build(scratch_, {"gcc", "odd.c", "odd.o"}))) {
      if (site.semaphore) names.push_back(probe_name(site));
    }
    EXPECT_THAT(names, ElementsAre("My_db:a__b___c____d", "My_db:Mixed_Case", "My_db:9p__walk"))
        << command;
  }
}

TEST_F(Dtrace, TakesTheFlagsThatBuildSystemsPass) {
  scratch_.write("in clude/types.h", "#include <stdint.h>\ntypedef uint16_t port_t;\n");
  scratch_.write("net.d", "#include \"types.h\"\nprovider net { probe NAME(port_t port); };\n");
  const Command common = {"-64",      "-xnolibs",      "-x", "nolibs", "-C", "-I",
                          "in clude", "-DNAME=listen", "-s", "net.d"};
  EXPECT_EQ(dtrace(common + Command{"-h", "-o", "out.h"}, {"CPP=gcc -E"}).status, 0);
  scratch_.write("net.c", "#include \"out.h\"\nint main(void) { NET_LISTEN(80); return 0; }\n");
  const auto object = read_file(build(scratch_, {"gcc", "-c", "net.c"}, "net.o"));

  EXPECT_EQ(dtrace(common + Command{"-G", "-fPIC", "net.o", "-o", "out.o"},
                   {"CFLAGS=-Werror \\\n -flto '-DA=a b'"})
                .status,
            0);
  EXPECT_EQ(read_file(scratch_ / "net.o"), object);
  EXPECT_THAT(declarations_in(build(scratch_, {"gcc", "net.o", "out.o"})),
              ElementsAre("net:listen(port:uint16)"));
  EXPECT_EQ(dtrace({"-h", "-s", "store.d", "-o", "/dev/null"}).status, 0);
}

// CPython's configure links the semaphores only if -G takes a script. QEMU has files with no
// probes.
TEST_F(Dtrace, TakesAFileThatDeclaresNothing) {
  for (const char* text : {"BEGIN{}\n", "/* no provider here */\n", ""}) {
    scratch_.write("none.d", text);
    const Result header = dtrace({"-h", "-s", "none.d"});
    EXPECT_EQ(header.status, 0) << header;
    EXPECT_EQ(header.err.find("declares no provider") != std::string::npos, text[0] == 'B');
    EXPECT_EQ(dtrace({"-G", "-s", "none.d"}).status, 0);
  }
  scratch_.write("none.c", "#include \"none.h\"\nint main(void) { return 0; }\n");
  build(scratch_, {"gcc", "none.c", "none.o"});
}

TEST_F(Dtrace, ExportsSemaphoresToModulesOnlyWhenAsked) {
  const auto symbols = [&](const Command& flags) {
    EXPECT_EQ(dtrace(flags + Command{"-G", "-s", "store.d"}).status, 0);
    return in_scratch({"nm", "-D", build(scratch_, {"gcc", "-shared", "store.o"})});
  };
  EXPECT_THAT(symbols({}), testing::Not(HasSubstr("store_get_semaphore")));
  EXPECT_THAT(symbols({"-DSTAP_SDT_V2"}), HasSubstr("store_get_semaphore"));
}

// As GLib's makefiles do.
TEST_F(Dtrace, AHeaderEditedToHaveNoSemaphoresNeedsNoObject) {
  generate();
  in_scratch({"sed", "-i", "s,define _SDT_HAS_SEMAPHORES 1,undef _SDT_HAS_SEMAPHORES,", "store.h"});
  scratch_.write("bare.c", "#include \"store.h\"\nint main(void) { STORE_OPEN_START(); }\n");
  EXPECT_EQ(sites_of(build(scratch_, {"gcc", "bare.c"})).at(0).semaphore, std::nullopt);
}

// As Erlang's makefile does.
TEST_F(Dtrace, MacrosSurviveTheirFirstLinesBeingTurnedToLowerCase) {
  generate();
  in_scratch({"sed", "-i", R"(/^#define STORE_[A-Z_]*(/s/.*/\L&/)", "store.h"});
  in_scratch({"sed", "-i", R"(s/STORE_[A-Z_]*/\L&/g)", "store.c"});
  const auto program = build(scratch_, {"gcc", "-include", "store.h", "store.c", "store.o"});
  EXPECT_EQ(output_of({program}), "enabled 0 0\n");
  EXPECT_THAT(
      declarations_in(program),
      testing::IsSupersetOf({"store:either(level:int16)",
                             "store:get(connection:int32, key:str[keylen], keylen:int32)"}));
}

TEST_F(Dtrace, CompilesWithTheCompilerOfTheBuild) {
  REQUIRE_PROGRAM("aarch64-linux-gnu-gcc");
  ASSERT_EQ(dtrace({"-G", "-s", "store.d"}, {"CC=aarch64-linux-gnu-gcc -g"}).status, 0);
  EXPECT_EQ(ElfFile(scratch_ / "store.o").machine().arch, Arch::aarch64);
  ASSERT_EQ(
      dtrace({"-G", "-s", "store.d", "-o", "again.o"}, {"CC=aarch64-linux-gnu-gcc -g"}).status, 0);
  EXPECT_EQ(read_file(scratch_ / "again.o"), read_file(scratch_ / "store.o"));
}

TEST_F(Dtrace, EnvironmentRedirectsAnUnchangedBuild) {
  scratch_.write("direct.c",
                 "#include <sys/sdt.h>\nvoid f(int size) { DTRACE_PROBE1(direct, call, size); }\n");
  in_scratch({"sh", "-ec",
              "eval \"$(\"$0\" --env)\"; dtrace -h -s store.d; \"$DTRACE\" -G -s store.d;"
              "cc store.c direct.c store.o -o app",
              tool("sdt-dtrace")});
  EXPECT_THAT(declarations_in(scratch_ / "app"),
              testing::IsSupersetOf({"direct:call(size:int32)", "store:own__type(level:int16)"}));
}

TEST_F(Dtrace, ExplainsAFailureAndLeavesNothingBehind) {
  scratch_.write("broken.d", "provider p {\n  probe a(int;\n};\n");
  scratch_.write("clash.d", "provider p { probe a__b(); probe a_b(); };\n");
  scratch_.write("many.d",
                 "provider p { probe a(int, int, int, int, int, int, int, int, int, int, int, int, "
                 "int); };\n");
  scratch_.write("store.o", "old");
  const auto before = files();
  const struct {
    Command arguments;
    std::string variable;
    int status;
    std::string message;
  } cases[] = {
      {{"-s", "store.d"}, "A=", 2, "give one of -h"},
      {{"-h", "-G", "-s", "store.d"}, "A=", 2, "give one of -h"},
      {{"-h"}, "A=", 2, "-s FILE.d"},
      {{"-h", "-s", "store.d", "-o", "./store.d"}, "A=", 2, "overwrite"},
      {{"-h", "-s", "missing.d"}, "A=", 1, "missing.d"},
      {{"-h", "-C", "-s", "missing.d"}, "A=", 1, "missing.d"},
      {{"-h", "-s", "broken.d"}, "A=", 1, "broken.d:2"},
      {{"-h", "-C", "-s", "broken.d"}, "A=", 1, "broken.d:2"},
      {{"-h", "-s", "clash.d"}, "A=", 1, "P_A_B"},
      {{"-h", "-s", "many.d"}, "A=", 1, "at most 12"},
      {{"-G", "-s", "store.d"}, "CC=no-such-compiler", 1, "install it, or check CC"},
      {{"-G", "-s", "store.d"}, "CFLAGS=--no-such-flag", 1, "check CC and CFLAGS"},
  };
  for (const auto& c : cases) {
    const auto result = dtrace(c.arguments, {c.variable, "TMPDIR=" + scratch_.path()});
    EXPECT_EQ(result.status, c.status) << result;
    EXPECT_THAT(result.err, HasSubstr(c.message));
  }
  EXPECT_EQ(files(), before);
  EXPECT_EQ(read_file(scratch_ / "store.o"), "old");
}

TEST(SplitWords, FollowsTheShellWithoutExpanding) {
  EXPECT_THAT(split_words("  ccache\tgcc \\\n -m32\n"), ElementsAre("ccache", "gcc", "-m32"));
  EXPECT_THAT(split_words(R"(-DA="b c" 'd\"' e\ f "")"),
              ElementsAre("-DA=b c", R"(d\")", "e f", ""));
  EXPECT_THAT(split_words("$(x) *"), ElementsAre("$(x)", "*"));
}

}  // namespace
}  // namespace sdt::test
