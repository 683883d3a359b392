// What <sdt/probe.h> accepts and refuses, and the code that it makes.
#include <gmock/gmock.h>

#include "base/text.h"
#include "elf/elf_file.h"
#include "provider/observe.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Header : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { REQUIRE_PROGRAM(GetParam()); }

  // Returns the path of a source file that starts by including the header.
  std::string source(const std::string& name, const std::string& text) {
    return scratch_.write(name, "#include <sdt/probe.h>\n" + text + "\n");
  }

  std::string compile(const Command& arguments, const std::string& output = "app") {
    return build(scratch_, Command{GetParam()} + arguments, output);
  }

  // The instructions of `f`, up to its first return.
  Lines instructions(const std::string& name, const std::string& text, const Command& flags = {}) {
    const auto object =
        compile(Command{"-O2", "-c", "-fcf-protection=none", source(name, text)} + flags);
    Lines found;
    for (const auto& line : lines(output_of({"objdump", "-d", "--no-show-raw-insn", object}))) {
      const auto tab = line.find(":\t");
      if (tab == std::string::npos) continue;
      found.emplace_back(trim(std::string_view(line).substr(tab + 2)));
      if (found.back() == "ret") break;
    }
    return found;
  }

  Scratch scratch_;
};

const std::string kWideNop = "cs nopw 0x0(%rax,%rax,1)";

TEST_P(Header, IsCleanInEveryStandard) {
  const Command picky = {GetParam(),          "-fsyntax-only", "-Wshadow", "-Wconversion",
                         "-Wsign-conversion", "-Wcast-qual",   "-Wundef",  "-Wdouble-promotion"};
  for (const char* standard : {"-std=c99", "-std=gnu11", "-std=c17", "-std=c2x"}) {
    const auto result =
        run(picky + strict_flags() + Command{standard, source_path("fixtures/provider/c_types.c")});
    EXPECT_EQ(result.status, 0) << standard << result;
  }
  for (const char* standard : {"-std=c++11", "-std=c++14", "-std=c++20"}) {
    const auto result = run(picky + strict_flags() +
                            Command{standard, "-Wold-style-cast", "-Wzero-as-null-pointer-constant",
                                    source_path("fixtures/provider/cpp_types.cpp")});
    EXPECT_EQ(result.status, 0) << standard << result;
  }
}

TEST_P(Header, ExplainsWhatItRefuses) {
  const std::string type = "a marker's argument must be";
  const std::string count = "at most 12 arguments";
  const struct {
    std::string file;
    std::string arguments;
    std::string message;
  } cases[] = {
      {"struct.c", "pair", type},
      {"struct.cpp", "pair", type},
      {"long_double.c", "1.0L", type},
      {"long_double.cpp", "1.0L", type},
      {"member_pointer.cpp", "&Pair::a", type},
      {"wide_view.cpp", "std::wstring_view()", type},
      {"thirteen.c", "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13", count},
      {"no_room_for_view.cpp", "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, std::string_view()", count},
  };
  for (const auto& c : cases) {
    const bool is_cpp = c.file.ends_with(".cpp");
    const auto path = source(
        c.file, std::string(c.file.find("view") != std::string::npos ? "#include <string_view>\n"
                                                                     : "#include <stdio.h>\n") +
                    "struct Pair { int a, b; } pair;\nvoid f(void) { SDT_PROBE(p, n, " +
                    c.arguments + "); }");
    const auto result =
        run(Command{GetParam(), "-fsyntax-only", is_cpp ? "-std=c++17" : "-std=c99", path} +
            strict_flags());
    auto errors = lines(result.err);
    std::erase_if(errors,
                  [](const auto& line) { return line.find(" error: ") == std::string::npos; });
    // GCC escapes the apostrophe in C.
    EXPECT_THAT(errors, ElementsAre(HasSubstr(c.message.substr(c.message.find('\'') + 1))))
        << c.file;
  }
}

TEST_P(Header, CostsTwoNopsWhileOff) {
  EXPECT_THAT(instructions("a.c", "void f(int a, long b, char* c) { SDT_PROBE(p, n, a, b, c); }"),
              ElementsAre("nop", kWideNop, "ret"));
  EXPECT_THAT(instructions("a.cpp", "void f(int a, long b, char* c) { SDT_PROBE(p, n, a, b, c); }"),
              ElementsAre("nop", kWideNop, "ret"));
  EXPECT_THAT(instructions("b.c", "void f(const long* p) { SDT_PROBE(p, n, *p); }"),
              ElementsAre("mov    (%rdi),%rax", "nop", kWideNop, "ret"));
}

TEST_P(Header, TestsTheSemaphoreInOneInstruction) {
  const auto code = instructions(
      "a.c", "int slow(void);\nvoid f(void) { SDT_PROBE_LAZY(p, n, slow()); }", {"-fPIC"});
  EXPECT_THAT(code, Contains(HasSubstr("(%rip)")).Times(1));
  EXPECT_THAT(code, Contains(testing::StartsWith("cmpw")));
  EXPECT_THAT(code, Each(Not(HasSubstr("call"))));
}

TEST_P(Header, DisabledMakesNothingAndEvaluatesNothing) {
  const std::string text =
      "int slow(void);\n"
      "void f(int unused) {\n"
      "  SDT_PROBE(p, none);\n"
      "  SDT_PROBE(p, n, unused, slow());\n"
      "  SDT_PROBE_LAZY(p, n, slow());\n"
      "  if (SDT_PROBE_ENABLED(p, n)) slow();\n"
      "}";
  for (const char* name : {"a.c", "a.cpp"}) {
    EXPECT_THAT(instructions(name, text, {"-DSDT_DISABLE"}), ElementsAre("ret"));
    EXPECT_THAT(output_of({"readelf", "-SW", scratch_ / "app"}),
                Not(testing::ContainsRegex("sdt|probes")));
  }
}

TEST_P(Header, GivesEachMarkerAndModuleItsOwnSemaphore) {
  const auto library = compile(
      {"-shared", "-fPIC", source("lib.c", "void g(void) { SDT_PROBE(a_b, c); }")}, "lib.so");
  const auto program = compile(
      {source("main.c",
              "void g(void);\n"
              "int main(void) { g(); SDT_PROBE_LAZY(a_b, c); SDT_PROBE_LAZY(a, b_c); return 0; }"),
       library});
  const auto sites = sites_of(program);
  ASSERT_EQ(sites.size(), 2U);
  EXPECT_NE(sites[0].semaphore, std::nullopt);
  EXPECT_NE(sites[1].semaphore, std::nullopt);
  EXPECT_NE(sites[0].semaphore, sites[1].semaphore);
  EXPECT_EQ(sites_of(library).at(0).semaphore, std::nullopt);
}

TEST_P(Header, WorksBesideSystemTapsHeader) {
  const std::string theirs = "#include <sys/sdt.h>\n";
  const std::string ours = "#include <sdt/probe.h>\n";
  const auto object = [&](const std::string& name, const std::string& text) {
    return compile({"-O1", "-c", "-Wno-pedantic", "-ffunction-sections",
                    scratch_.write(name + ".c", text + "\n")},
                   name + ".o");
  };
  const auto a = object("a", theirs + "void a(int x) { STAP_PROBE1(stap, a, x); }");
  const auto b = object("b", ours + "void b(int x) { SDT_PROBE(sdt, b, x); }");
  const auto c = object(
      "c", ours + theirs + "void c(int x) { STAP_PROBE1(stap, c, x); SDT_PROBE(sdt, c, x); }");
  const auto d = object(
      "d", theirs + ours + "void d(int x) { SDT_PROBE(sdt, d, x); STAP_PROBE1(stap, d, x); }");
  const auto main = object(
      "main",
      "void a(int), b(int), c(int), d(int);\nint main(void) { a(1), b(2), c(3), d(4); return 0; }");

  for (const std::string linker : {"bfd", "gold", "lld", "mold"}) {
    REQUIRE_PROGRAM("ld." + linker);
    for (const auto& objects : {Command{a, b, c, d, main}, Command{b, a, d, c, main}}) {
      SCOPED_TRACE(linker + " with " + objects[0] + " first");
      const auto program = compile(Command{"-fuse-ld=" + linker, "-Wl,--gc-sections"} + objects);
      EXPECT_THAT(declarations_in(program),
                  ElementsAre("sdt:b(x:int32)", "sdt:c(x:int32)", "sdt:d(x:int32)",
                              "stap:a(arg1:int32)", "stap:c(arg1:int32)", "stap:d(arg1:int32)"));
      const ElfFile file(program);
      const auto* base = file.find_section(".stapsdt.base");
      ASSERT_NE(base, nullptr);
      EXPECT_EQ(base->size, 1U);
    }
  }
}

TEST_P(Header, KeepsNamesApartWhenFunctionsAreFolded) {
  REQUIRE_PROGRAM("ld.lld");
  const auto program = compile({"-O1", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all",
                                source("a.c",
                                       "void opened(char* door) { SDT_PROBE(p, opened, door); }\n"
                                       "void closed(long count) { SDT_PROBE(p, closed, count); }\n"
                                       "int main(void) { return 0; }")});
  const auto sites = sites_of(program);
  ASSERT_EQ(sites.size(), 2U);
  ASSERT_EQ(sites[0].address, sites[1].address);
  EXPECT_THAT(declarations_in(program), ElementsAre("p:closed(count:int64)", "p:opened(door:str)"));
}

TEST_P(Header, NamesOnlyWhatItKnowsWhole) {
  const auto program = compile({source(
      "a.c",
      "#define TWO(a, b) SDT_PROBE(p, line, a); SDT_PROBE(p, line, b)\n"
      "int name_of_29_characters_exactly, name_of_30_characters_exactly_, x, y;\n"
      "int main(int size, char** argv) {\n"
      "  char variable[size];\n"
      "  SDT_PROBE(p, long, name_of_29_characters_exactly, name_of_30_characters_exactly_);\n"
      "  SDT_PROBE(p, arrays, variable, argv, main, \"caf\\303\\251 \xc3\xa9\");\n"
      "  TWO(x, y);\n"
      "  return 0;\n"
      "}")});
  EXPECT_THAT(
      declarations_in(program),
      ElementsAre("p:arrays(variable:str, argv:ptr, main:ptr, arg4:str[9])", "p:line(x:int32)",
                  "p:line(y:int32)", "p:long(name_of_29_characters_exactly:int32, arg2:int32)"));
}

TEST_P(Header, WorksInAwkwardCppFunctions) {
  const auto program =
      compile({"-std=c++20", "-O1",
               scratch_.write("a.cpp",
                              "extern \"C\" {\n#include <sdt/probe.h>\n}\n"
                              "template <class... T> void each(T... item) { ([&] { SDT_PROBE(p, "
                              "pack, item); }(), ...); }\n"
                              "__attribute__((target(\"arch=haswell\"))) void tuned(int n) { "
                              "SDT_PROBE(p, target, n); }\n"
                              "struct Box { char tag[2]; short size; Box() : tag(), size() { "
                              "SDT_PROBE(p, made, this, tag, size); } };\n"
                              "int main() { each(1, 2.0); Box box; }\n")});
  EXPECT_THAT(declarations_in(program),
              ElementsAre("p:made(this:ptr, tag:str[2], size:int16)", "p:pack(item:double)",
                          "p:pack(item:int32)", "p:target(n:int32)"));
}

TEST_P(Header, WorksUnderOtherCodeGenerationFlags) {
  const auto fixture = source_path("fixtures/provider/c_types.c");
  for (const auto& flags :
       {Command{"-Os", "-masm=intel"}, Command{"-Og", "-g", "-mcmodel=large", "-fPIC"},
        Command{"-O1", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"}}) {
    const auto program = compile(flags + Command{fixture});
    EXPECT_EQ(output_of({program}), "enabled 0 evaluations 0\n") << flags[1];
    for (const auto& site : sites_of(program)) {
      for (const auto& arg : site.args)
        EXPECT_THAT(arg.spec, testing::MatchesRegex("-?[1248]@%r[a-z0-9]+"));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(With, Header, testing::Values("gcc", "clang"),
                         [](const auto& row) { return row.param; });

// Clang reloads after any volatile asm; with GCC, even a pointer argument need not cause that.
TEST(HeaderWithGcc, ForcesNoReload) {
  const Scratch scratch;
  const auto source = scratch.write(
      "a.c",
      "#include <sdt/probe.h>\n"
      "long f(long* p) { long before = *p; SDT_PROBE(p, n, p); return before * *p; }\n");
  const auto code =
      lines(output_of({"objdump", "-d", build(scratch, {"gcc", "-O2", "-c", source})}));
  EXPECT_THAT(code, Contains(HasSubstr("(%rdi)")).Times(1));
}

}  // namespace
}  // namespace sdt::test
