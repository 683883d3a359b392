// Counts, values and stacks of whole programs, with branch protection and without.
#include "base/files.h"
#include "tracing.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

// Each hit's functions, innermost first, as far as main.
std::vector<std::string> stacks_of(const std::vector<Json>& events) {
  std::vector<std::string> stacks;
  for (const Json& event : events) {
    std::string& names = stacks.emplace_back();
    for (const Json& frame : event.at("stack")) {
      const std::string name = frame.value("function", Json()).is_string() ? frame["function"] : "";
      if (!frame["module"].get<std::string>().starts_with("libc.") && frame["module"] != "[vdso]")
        names += name.substr(0, name.find('(', 1)) + " ";
      if (name == "main") break;
    }
  }
  return stacks;
}

class Thrower {
 public:
  Thrower(const Scratch& scratch, const std::string& version)
      : path_(copy_fixture(scratch, "thrower_" + version, "guarded_" + version)) {}

  [[nodiscard]] std::vector<Json> events(const Command& tracer) const {
    return records(trace(tracer), "event");
  }
  [[nodiscard]] Result trace(const Command& tracer) const {
    Result result = run(tracer + Command{"--json", "--", path_});
    EXPECT_THAT(result.err, HasSubstr("sum 503\n"));
    return result;
  }

 private:
  std::string path_;
};

TEST_P(Questions, AThrowingLibraryWithBranchProtectionHasRightCountsAndValues) {
  for (const char* version : {"8", "8.3"}) {
    SCOPED_TRACE(version);
    const Thrower thrower(scratch_, version);
    Command flags;
    for (const char* name : {"check", "middle", "leaf", "forward"})
      flags = flags + Command{"-e", std::string("libaarch64_guarded*:") + name + ":*"};
    std::map<std::string, std::string> values;
    for (const Json& event : thrower.events(tracer(flags))) {
      const std::string probe = event["probe"];
      values[probe.substr(probe.find(':') + 1)] += event["args"].back().dump() + " ";
    }
    EXPECT_EQ(values, (std::map<std::string, std::string>{
                          {"check:entry", "1 2 3 4 5 6 "},
                          {"check:return", "101 102 104 105 "},
                          {"middle:entry", "1 2 3 4 5 6 "},
                          {"middle:return", "102 103 105 106 "},
                          {"forward:entry", "1 2 3 4 5 6 "},
                          {"forward:return", "4 6 8 10 12 14 "},
                          {"leaf:entry", "2 1 3 2 4 3 5 4 6 5 7 6 "},
                          {"leaf:return", "4 2 6 4 8 6 10 8 12 10 14 12 "}}));
  }
}

TEST_P(Questions, StacksGoThroughSignedReturnAddressesAndSignals) {
  for (const char* version : {"8", "8.3"}) {
    SCOPED_TRACE(version);
    const auto events =
        Thrower(scratch_, version)
            .events(tracer({"--json", "--stack", "-e", "guarded:note", "--where",
                            "number == -1 || number == 1000", "--and", "--stack", "-e",
                            "libaarch64_guarded*:check:return", "--where", "retval == 101"}));
    EXPECT_THAT(stacks_of(events),
                testing::ElementsAre("note check middle attempt main ",
                                     "check middle attempt main ", "note on_signal main "));
  }
}

TEST_P(Questions, ACallThatAnExceptionOrALongjmpLeavesIsOver) {
  const Thrower thrower(scratch_, "8");
  const auto during = [&](const std::string& call) {
    return column(thrower.events(tracer({"-e", "guarded:note", "--during", call})), "/args/number");
  };
  EXPECT_EQ(during("libaarch64_guarded*:check:entry"), "[-1,-2,-4,-5]");
  EXPECT_EQ(during("a.out:escape:entry"), "[2000]");
}

TEST_P(Questions, DebiansPythonHasRightCountsValuesAndStacks) {
  REQUIRE_FILE("/usr/bin/python3.11");
  const std::string python = scratch_.copy("/usr/bin/python3.11");
  const std::string script =
      scratch_.write("script.py", "def seven(): return 7\nfor _ in range(7): seven()\n");
  const Command returns{"--json", "-e", "python:function__return", "--where", "func == 'seven'"};
  const Command start{"--json", "-e", "python3.11:Py_BytesMain:entry(count:int32, words:ptr)",
                      "--show", "count,first=str(*(words+8))"};
  const Result result = run(tracer(returns + Command{"--count", "--by", "line", "--and"} + start +
                                   Command{"--stack", "--and"} + returns +
                                   Command{"--stack", "--", python, "-S", script}),
                            {.env = {"PYTHONHOME=/usr"}});
  EXPECT_EQ(counts_of(result), (Counts{{"function__return 1", 7}})) << result;
  const auto events = records(result, "event");
  ASSERT_EQ(events.size(), 8) << result;
  EXPECT_THAT(stacks_of(events).front(), testing::MatchesRegex("Py_BytesMain +_start "));
  EXPECT_EQ(events.front()["args"].dump(), R"({"count":3,"first":"-S"})");
  EXPECT_THAT(stacks_of(events).back(),
              testing::MatchesRegex(
                  " *_PyEval_EvalFrameDefault PyEval_EvalCode .*Py_RunMain Py_BytesMain +_start "));
}

}  // namespace
}  // namespace sdt::test
