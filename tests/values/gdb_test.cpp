// At seeded lines, gdb judges the variables. gdb_comparison.py has the method.
#include "values/reading.h"

namespace sdt::test {
namespace {

class AgainstGdb : public Values {
 protected:
  void SetUp() override {
    Values::SetUp();
    for (const char* program : {"gdb", "python3"}) REQUIRE_PROGRAM(program);
  }

  static void compare(int line_count, const std::string& files, const Command& program) {
    Child judge(Command{"python3", source_path("tests/values/gdb_comparison.py"), build_path("bin"),
                        std::to_string(line_count), files} +
                program);
    eventually([&] { return judge.out().ends_with("}\n") || !judge.err().empty(); }, 500);
    const Result result = judge.finish();
    ASSERT_EQ(result.status, 0) << result;
    const Json counts = Json::parse(lines(result.out).back());
    EXPECT_GE(counts["lines"], line_count * 2 / 3) << result;
    EXPECT_EQ(counts["different"], 0) << result;
    EXPECT_GE(counts["same"], 0.95 * counts["in_gdb"].get<double>()) << result;
  }
};

TEST_F(AgainstGdb, OptimisedC) {
  for (const char* compiler : {"gcc", "clang"}) {
    SCOPED_TRACE(compiler);
    build({compiler, "-O2"}, "orders.c");
    compare(36, "orders.c", {scratch_ / "app"});
  }
}

TEST_F(AgainstGdb, OptimisedCxx) {
  Command sources = {source_path("fixtures/values/parsing.cpp")};
  for (const char* name : {"value/expression", "value/tokens", "value/type_names", "site/data_type",
                           "site/argument", "base/text", "base/error"})
    sources.push_back(source_path("src/") + name + ".cpp");
  for (const char* compiler : {"g++", "clang++"}) {
    SCOPED_TRACE(compiler);
    run_there(Command{compiler, "-std=c++20", "-O2", "-g", "-I" + source_path("src"), "-o", "app"} +
              sources + Command{"-ffunction-sections", "-Wl,--gc-sections", "-lfmt"});
    compare(wants_full_matrix() ? 200 : 40, "(parsing|expression|tokens|text).cpp",
            {scratch_ / "app"});
    if (!wants_full_matrix()) break;
  }
}

TEST_F(AgainstGdb, DebiansPython) {
  REQUIRE_FILE("/usr/share/doc/python3.11-dbg");
  const std::string script = scratch_.write(
      "work.py", "import json, re\nprint(re.sub('a+', 'b', json.dumps({'aa': sorted([3, 1.5])})))");
  compare(wants_full_matrix() ? 300 : 12,
          wants_full_matrix() ? "(dict|list|type|unicode|long)object.c|compile.c|import.c"
                              : "listobject.c",
          {scratch_.copy("/usr/bin/python3.11"), "-S", script});
}

}  // namespace
}  // namespace sdt::test
