// Function probes, with each engine.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/files.h"
#include "commands/markers/attaching.h"
#include "probing.h"

namespace sdt::test {
namespace {

using testing::Contains;
using testing::ElementsAre;

class FunctionTracing : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "kernel") REQUIRE_ROOT();
  }

  // Of a private copy of a fixture, which must behave as it does untraced.
  Traced trace(const std::string& name, const Command& flags) {
    const std::string path = scratch_ / name;
    if (!has_file(path)) scratch_.copy(fixture("functions/" + name));
    return trace_unharmed(flags, {path});
  }

  Traced trace_unharmed(const Command& flags, const Command& command) {
    Traced traced = trace_with(GetParam(), scratch_, flags, command, options_);
    EXPECT_EQ(traced.result.status, 0) << traced.result;
    EXPECT_EQ(traced.result.out, output_of(command));
    return traced;
  }

  // A copy of a program, which will load copies of these libraries.
  Command with_copies(const std::string& program, const std::vector<std::string>& libraries) {
    for (const std::string& library : libraries) {
      scratch_.copy(library, "lib/" + std::string(base_name(library)));
    }
    options_.env = {"LD_LIBRARY_PATH=" + scratch_ / "lib"};
    return {scratch_.copy(program)};
  }

  void expect_arguments(const Command& program);

  Scratch scratch_;
  RunOptions options_;
};

INSTANTIATE_TEST_SUITE_P(Each, FunctionTracing, testing::Values("kernel", "inprocess"),
                         [](const auto& each) { return each.param; });

TEST_P(FunctionTracing, EveryInstructionOfAwkwardCodeLeavesItsResultsAlone) {
  const Traced traced =
      trace("shapes", {"-e", "shapes:*data*:", "-e", "shapes:table_*:", "-e",
                       "shapes:*_lock:", "-e", "shapes:*_instructions:", "--count"});
  const auto counts = traced.rows("count", {"/probe", "/count"});
  EXPECT_THAT(counts, Contains("data_in_the_middle:11 4"));
  EXPECT_THAT(counts, Contains("table_in_the_code:21 2"));
  EXPECT_THAT(counts, Contains("awkward_instructions:return 4"));
  EXPECT_THAT(traced.result.err, testing::ContainsRegex("skipped [0-9]+ sites"));
}

TEST_P(FunctionTracing, EntriesAndReturnsCountCallsAndNothingElse) {
  const Traced traced = trace("shapes", {"-e", "shapes::*", "--count"});
  const auto counts = traced.rows("count", {"/probe", "/count"});
  for (const std::string function :
       {"loops_to_its_start", "tail_call_if_odd", "runs_into_the_next", "slow_prologue"}) {
    EXPECT_THAT(counts, Contains(function + ":entry 4"));
    EXPECT_THAT(counts, Contains(function + ":return 4"));
  }
  EXPECT_THAT(counts, Contains("has_a_joined_prologue:entry 4"));
  EXPECT_THAT(counts, Contains("doubles:entry 10"));
}

TEST_P(FunctionTracing, ATailCallReturnsWhatItsCalleeDoes) {
  EXPECT_THAT(
      trace("shapes", {"-e", "shapes:tail_call_if_odd:return"}).rows("event", {"/args/retval"}),
      ElementsAre("70", "2", "70", "6"));
}

TEST_P(FunctionTracing, AnIfuncMeansWhatItChoseAndANameMeansEveryVersion) {
  scratch_.copy(fixture("functions/libchoices.so"));
  const Traced traced = trace("chooser", {"-e", "libchoices:triple:entry(n:int32)", "-e",
                                          "libchoices:round_off:return(retval:int32)"});
  EXPECT_THAT(traced.rows("event", {"/probe", "/args/n", "/args/retval"}),
              ElementsAre("triple:entry 5", "triple:entry 6", "round_off:return 10",
                          "round_off:return 30"));
}

void FunctionTracing::expect_arguments(const Command& program) {
  EXPECT_THAT(
      trace_unharmed({"-e", "a.out:geometry::scalars:*"}, program)
          .rows("event", {"/args/delta", "/args/label", "/args/ratio", "/args/flag", "/args/byte",
                          "/args/turn", "/args/sixth", "/args/seventh", "/args/retval"}),
      ElementsAre(testing::MatchesRegex("-8 text (null|0.5) true 200 -1 1099511627776 -7"), "-9"));
  EXPECT_THAT(trace_unharmed({"-e", "a.out:geometry::records:entry"}, program)
                  .rows("event", {"/args/point", "/args/after_point", "/args/last"}),
              ElementsAre("null -3 -7"));
}

TEST_P(FunctionTracing, ArgumentsHaveTheNamesAndTypesOfDwarf) {
  expect_arguments({scratch_.copy(fixture("functions/calls"))});
}

TEST_P(FunctionTracing, ArgumentsAreRightWithOtherCompilersToo) {
  for (const Command& compiler :
       {Command{"g++", "-O0", "-gdwarf-4"}, Command{"clang++", "-O2", "-g"}}) {
    REQUIRE_PROGRAM(compiler[0]);
    SCOPED_TRACE(compiler[0]);
    const std::string app = scratch_ / compiler[1].substr(1);
    output_of(compiler + Command{"-o", app, source_path("fixtures/functions/calls.cpp")});
    expect_arguments({app});
  }
}

TEST_P(FunctionTracing, WhatClangDoesNotPassIsUnavailable) {
  REQUIRE_PROGRAM("clang");
  const auto values = [&](const std::string& level) {
    const std::string app = scratch_ / level.substr(1);
    output_of({"clang", level, "-g", "-o", app, source_path("fixtures/functions/unused.c")});
    return trace_unharmed({"-e", "a.out:result_*:return", "-e", "a.out:ignores_first:entry"}, {app})
        .rows("event", {"/args/retval", "/args/ignored", "/args/used"});
  };
  EXPECT_THAT(values("-O0"), ElementsAre("7", "42", "48", "4 -8"));
  EXPECT_THAT(values("-O2"), ElementsAre("null", "null", "48", "null -8"));
}

TEST_P(FunctionTracing, ReturnsLeaveExceptionsAndLongjmpWorking) {
  EXPECT_THAT(
      trace("calls", {"-e", "calls:descend:return", "-e", "calls:leap:return"})
          .rows("event", {"/args/retval"}),
      ElementsAre("0", "1", "2", "3", "4", "100", "101", "102", "0", "1", "2", "3", "4", "1", "3"));
}

TEST_P(FunctionTracing, LatencyPairsEachCallThroughRecursionAndExceptions) {
  const Traced traced =
      trace("calls", {"-e", "calls:descend:entry", "--latency", "return", "--events"});
  EXPECT_THAT(traced.rows("event", {"/args/depth", "/end/args/retval"}),
              ElementsAre("0 0", "1 1", "2 2", "3 3", "4 4", "2 100", "3 101", "4 102", "0 0",
                          "1 1", "2 2", "3 3", "4 4"));
  EXPECT_THAT(traced.result.err, testing::HasSubstr("2 starts never ended"));
}

TEST_P(FunctionTracing, LatencyPairsAnEntryThatWasMoved) {
  EXPECT_THAT(
      trace("shapes", {"-e", "shapes:slow_prologue:entry", "--latency", "return", "--events"})
          .rows("event", {"/args/arg1", "/end/args/retval"}),
      ElementsAre("0 0", "1 2", "2 4", "3 6"));
}

TEST_F(Attach, TakesFunctionProbesAndLeavesLongjmpWorking) {
  const std::string app = scratch_.copy(fixture("functions/calls"));
  const std::string untraced = output_of({app});
  record({"-e", "calls:leap:*", app});
  EXPECT_EQ(output_of({app}), untraced);
  const auto returns = [](const std::string& value) {
    return testing::MatchesRegex("leap_int___return offset=[0-9]+ retval=" + value);
  };
  EXPECT_THAT(trace_->take(), ElementsAre("leap_int_ n=1", returns("1"), "leap_int_ n=2",
                                          "leap_int_ n=3", returns("3")));
}

std::vector<std::string> gdb_steps(const Scratch& scratch, const std::string& program,
                                   const std::string& function) {
  const std::string script = scratch.write("steps.gdb", "break *" + function + R"(
run
set $top = $sp
while $sp <= $top
  printf "step %lx\n", $pc
  nexti
end
)");
  std::vector<std::string> steps;
  for (const std::string& line :
       lines(output_of({"gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-x", script,
                        program}))) {
    if (line.starts_with("step ")) steps.push_back(line.substr(5));
  }
  return steps;
}

TEST_P(FunctionTracing, APathEqualsTheSingleStepsOfGdb) {
  REQUIRE_PROGRAM("gdb");
  const std::string app = scratch_.copy(fixture("functions/branching"));
  std::map<std::string, std::string> probe_at;
  for (const Site& site : sites_of(app, {":walk:"})) {
    if (site.kind != SiteKind::instruction) continue;
    probe_at[fmt::format("{:x}", raw(site.address))] =
        site.problem ? "" : site.function + ":" + site.name;
  }
  std::vector<std::string> expected{"walk:entry"};
  for (const std::string& address : gdb_steps(scratch_, app, "walk")) {
    ASSERT_EQ(probe_at.count(address), 1U) << address;
    if (!probe_at[address].empty()) expected.push_back(probe_at[address]);
  }
  expected.emplace_back("walk:return");
  ASSERT_GT(expected.size(), 400U);
  EXPECT_EQ(trace("branching", {"-e", "branching:walk:"}).rows("event", {"/probe"}), expected);
}

TEST_P(FunctionTracing, AnnotationsCountEachInstructionOfWhatRan) {
  const Command flags{"-e", "branching:interpret:", "--count", "--annotate"};
  const Traced annotated = trace("branching", flags);
  std::map<std::string, int> on_path;
  for (const auto& probe : trace("branching", {flags[0], flags[1]}).rows("event", {"/probe"}))
    ++on_path[probe];
  const auto probes = annotated.rows("instruction", {"/probe"});
  const auto counts = annotated.rows("instruction", {"/count"});
  ASSERT_EQ(probes.size() + 2, sites_of(scratch_ / "branching", {flags[1]}).size());
  for (std::size_t i = 0; i < probes.size(); ++i) {
    if (counts[i] == "null") continue;
    EXPECT_EQ(counts[i], std::to_string(on_path[probes[i]])) << probes[i];
  }
  const std::string text = output_of(Command{tool("sdt-trace"), "--engine", GetParam()} + flags +
                                     Command{"--", scratch_ / "branching"});
  EXPECT_THAT(text, testing::ContainsRegex("; branching.c:[0-9]+"));
  EXPECT_THAT(text, testing::ContainsRegex(" 1 +[0-9a-f]+ +[0-9a-f]+  ret\n"));

  REQUIRE_PROGRAM("/usr/bin/python3");
  for (const std::size_t i : {annotated.records.size() - 1, std::size_t{1}}) {
    output_of({"/usr/bin/python3", "-m", "jsonschema", "-i",
               scratch_.write("line.json", annotated.records[i]),
               source_path("schemas/sdt-trace.schema.json")});
  }
}

// Emulated, and with no uprobe_multi, a probe takes long to attach and remove.
bool takes_smaller_set() { return std::getenv("SDT_IN_VM") != nullptr; }

std::size_t probes_hit(const Traced& traced) { return traced.rows("count", {}).size(); }

TEST_P(FunctionTracing, BashRunsUnchangedWithAllOfLibcProbed) {
  REQUIRE_FILE("/bin/bash");
  const std::string script = R"sh(
    trap 'echo signal' USR1
    words=(pear apple fig); kill -USR1 $$
    for word in "${words[@]}"; do
      printf '%8s %05.1f %s\n' "${word^^}" "${#word}" "$(echo "$word")"
    done
    [[ abc123 =~ ([a-z]+)([0-9]+) ]] && echo "${BASH_REMATCH[2]}"
    echo one | { read -r line; echo "$line two"; }
    (: "${unset_name?}") 2>/dev/null || echo failed)sh";
  const Command bash = with_copies("/bin/bash", {kSystemLibc}) + Command{"-c", script};
  const Command probes = takes_smaller_set() ? Command{"-e", "libc:strlen:*", "-e", "libc:strcpy:*",
                                                       "-e", "libc:malloc:*", "-e", "libc:*jmp:*",
                                                       "-e", "libc:*fork:*"}
                                             : Command{"-e", "libc::*"};
  EXPECT_GT(probes_hit(trace_unharmed(probes + Command{"--count", "--max-probes", "50000"}, bash)),
            takes_smaller_set() ? 8U : 300U);
}

TEST_P(FunctionTracing, AProgramThrowsUnchangedWithTheUnwinderProbed) {
  const Command program = with_copies(
      fixture("functions/calls"),
      {kSystemLibc, "/lib/x86_64-linux-gnu/libstdc++.so.6", "/lib/x86_64-linux-gnu/libgcc_s.so.1"});
  const Command probes =
      takes_smaller_set()
          ? Command{"-e",      "libgcc_s:_Unwind_R*:*", "-e", "libstdc++:__cxa_throw:*", "-e",
                    "calls::*"}
          : Command{"-e", "libc::*", "-e", "libstdc++::*", "-e", "libgcc_s::*", "-e", "calls::"};
  EXPECT_GT(
      probes_hit(trace_unharmed(probes + Command{"--count", "--max-probes", "50000"}, program)),
      takes_smaller_set() ? 15U : 300U);
}

}  // namespace
}  // namespace sdt::test
