// Arguments as they are written, and spans, from each compiler to sdt-trace's output.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "provider/observe.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;

Lines traced(const std::string& program, const Command& flags) {
  Lines events;
  const Command trace = {tool("sdt-trace"), "--engine", "inprocess", "--json"};
  for (const std::string& line : lines(output_of(trace + flags + Command{"--", program}))) {
    const auto record = nlohmann::ordered_json::parse(line);
    // Whether this warning comes depends on the machine's speed.
    if (record["type"] == "header" || line.find("the probes' own cost") != line.npos) continue;
    std::string& event = events.emplace_back(record.value("probe", line));
    for (const char* member : {"args", "named"}) {
      if (record.contains(member)) event += " " + record[member].dump();
    }
    if (record.contains("end")) event += " -> " + record["end"]["args"].dump();
  }
  return events;
}

class Written : public testing::TestWithParam<std::tuple<bool, std::string>> {
 protected:
  void SetUp() override { REQUIRE_PROGRAM("clang"); }

  [[nodiscard]] std::string compile(bool is_cpp, const Command& more = {}) const {
    const auto& [is_clang, level] = GetParam();
    const Command source = is_cpp
                               ? Command{"-std=c++20", source_path("fixtures/provider/written.cpp")}
                               : Command{"-std=c99", source_path("fixtures/provider/written.c")};
    const char* compiler = is_clang ? (is_cpp ? "clang++" : "clang") : (is_cpp ? "g++" : "gcc");
    return build(scratch_, Command{compiler, level} + source + more);
  }

  Scratch scratch_;
};

TEST_P(Written, InC) {
  const std::string program = compile(false);
  EXPECT_THAT(
      traced(program, {}),
      IsSupersetOf({
          R"(written:members {"arg1":42,"arg2":"/cart","arg3":8,"arg4":7,"arg5":"%[a-z]"} )"
          R"({"req.id":42,"p->path":"/cart","argc * 8":8})",
          R"(written:named {"bits":8,"packet":"00ff1000","body":"00ff","path":"/cart","arg7":1} )"
          R"({"argc":1})",
          R"(written:bit_ints {"small":-4000,"wide":549755813888})",
      }));
  EXPECT_EQ(traced(program, {"-e", "written:request", "--show", "p->path,status"}),
            (Lines{R"(written:request__start {"p->path":"/cart","status":200} -> {})",
                   R"(written:request__start {"p->path":null,"status":404} -> {})"}));
  EXPECT_EQ(
      traced(program, {"-e", "written:nest"}),
      (Lines{R"(written:nest__start {"depth":0} -> {})", R"(written:nest__start {"depth":1} -> {})",
             R"(written:nest__start {"depth":2} -> {})"}));
  EXPECT_EQ(traced(program, {"-e", "written:turn", "-e", "written:inner"}).size(), 6U);
  EXPECT_THAT(hits_under_gdb(scratch_, program), IsSupersetOf({"nest__start 2", "nest__done"}));
}

TEST_P(Written, InCpp) {
  const std::string program = compile(true);
  EXPECT_THAT(
      traced(program, {}),
      IsSupersetOf({
          R"x(written:calls {"arg1":3,"same":false} {"p->size()":3})x",
          (R"(written:durations {"waited":15000000,"fraction":250000000,"thirds":-666666667,)"
           R"("forever":9223372036854775807})"),
          R"(written:bytes {"view":"cafe","all":"ababab","letters":"ab","first":"ab"})",
          R"(written:own {"user":7,"address":"12 Long and Winding Road","state":"busy"})",
          R"(written:square {"side":2,"arg2":1} {"++evaluated":1})",
          R"(written:lazy_square {"side":2})",
      }));
  const std::string text =
      output_of({tool("sdt-trace"), "--engine", "inprocess", "--where",
                 "waited > 10ms || p->size() == 3 || served < 0", "--", program});
  EXPECT_THAT(text, HasSubstr("p->size()=3 same=false\n"));
  EXPECT_THAT(text, HasSubstr("waited=15.0ms fraction=250ms thirds=-667ms"));
  EXPECT_THAT(text, testing::ContainsRegex("p=0x[0-9a-f]+ raw=0x[0-9a-f]+ nobody=0x0 served=-5\n"));
  EXPECT_EQ(text.substr(text.find(" p=0x") + 3, 14), text.substr(text.find("raw=") + 4, 14));
  EXPECT_EQ(traced(program, {"-e", "written:thrown", "-e", "written:never"}),
            Lines{R"(written:thrown__start {"code":3} -> {})"});
}

TEST_P(Written, AndCompiledAway) {
  for (const bool is_cpp : {false, true}) {
    EXPECT_EQ(declarations_in(compile(is_cpp, {"-DSDT_DISABLE"})), Lines{});
  }
}

INSTANTIATE_TEST_SUITE_P(By, Written,
                         testing::Combine(testing::Bool(), testing::Values("-O0", "-O2")),
                         [](const auto& each) {
                           return (std::get<0>(each.param) ? "clang" : "gcc") +
                                  std::get<1>(each.param).substr(1);
                         });

TEST(WrittenWrongly, GetsOneShortError) {
  REQUIRE_PROGRAM("clang++");
  const Scratch scratch;
  const std::pair<const char*, const char*> cases[] = {
      {"template <class... A> void f(A... a) { SDT_PROBE(p, n, a...); } void g() { f(1, 2); }",
       "cannot take a parameter pack"},
      {"void f() { SDT_SPAN_BEGIN(p, n); }", "need a first argument"},
      {"void f() { SDT_PROBE(p, n, SDT_ARG(a_name_of_more_than_29_characters, 1)); }",
       "may have 29 characters"}};
  for (const char* compiler : {"g++", "clang++"}) {
    for (const auto& [code, message] : cases) {
      const auto source =
          scratch.write("wrong.cpp", std::string("#include <sdt/probe.h>\n") + code);
      const Result result = run(Command{compiler, "-fsyntax-only", source} + strict_flags());
      const Lines said = lines(result.err);
      EXPECT_THAT(said, Contains(HasSubstr("error: ")).Times(1));
      EXPECT_THAT(result.err, HasSubstr(message));
      EXPECT_LT(said.size(), 40U);
    }
  }
}

TEST(NotesOfVersion1, ReadAsTheyDid) {
  const Scratch scratch;
  const auto program = build(scratch, {"gcc", source_path("fixtures/provider/version1.s")});
  EXPECT_EQ(declarations_in(program),
            Lines{"old:order(user:int32, item:str, arg3:double, tag:str[4])"});
  EXPECT_EQ(traced(program, {}),
            Lines{R"(old:order {"user":1,"item":"tea","arg3":2.5,"tag":"abcd"})"});
}

}  // namespace
}  // namespace sdt::test
