// Each call returns once, whatever code it ends in; and where that cannot be known, a warning.
#include <fmt/format.h>

#include <map>
#include <random>
#include <set>

#include "catalog/function_sites.h"
#include "commands/markers/attaching.h"
#include "probing.h"
#include "process/modules.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Entries and returns, by function.
using Calls = std::map<std::string, std::pair<int, int>>;

Calls calls_of(const Traced& traced) {
  Calls calls;
  for (const std::string& row : traced.rows("count", {"/probe", "/count"})) {
    auto& [entries, returns] = calls[row.substr(0, row.rfind(':'))];
    (row.find(":entry ") != std::string::npos ? entries : returns) +=
        std::stoi(row.substr(row.rfind(' ')));
  }
  return calls;
}

class Returns : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "kernel") REQUIRE_ROOT();
  }

  Traced trace(const Command& flags, const Command& command) {
    Traced traced = trace_with(GetParam(), scratch_, flags, command, options_);
    EXPECT_EQ(traced.result.status, 0) << traced.result;
    EXPECT_EQ(traced.result.out, output_of(command));
    return traced;
  }

  // Calls each of `called` four times.
  Traced trace_sharing(const Command& flags, const Command& called) {
    return trace(flags, Command{sharing_} + called);
  }

  const Scratch scratch_;
  const std::string sharing_ = scratch_.copy(fixture("functions/sharing"));
  RunOptions options_;
};

INSTANTIATE_TEST_SUITE_P(Each, Returns, testing::Values("kernel", "inprocess"),
                         [](const auto& each) { return each.param; });

TEST_P(Returns, ASharedEndingCountsForTheFunctionThatWasCalled) {
  const Command guests{"near_guest", "guest_if_odd", "passes_through", "framed_guest",
                       "bare_guest"};
  const Command hosts{"host", "host_alias", "relay", "framed_host", "bare_host"};
  Command flags{"--count"};
  Calls expected;
  for (const std::string& name : guests + hosts) {
    flags = flags + Command{"-e", "sharing:" + name + ":*"};
    expected[name] = name.starts_with("host") ? std::pair(8, 8) : std::pair(4, 4);
  }
  const Traced traced = trace_sharing(flags, guests + hosts);
  EXPECT_EQ(calls_of(traced), expected);
  EXPECT_THAT(traced.result.err, Not(HasSubstr("warning")));
  EXPECT_THAT(calls_of(trace_sharing({"-e", "sharing:*host:return", "--count"}, guests)),
              IsEmpty());
}

// Functions of three steps. Each step may leave, on a bit of the argument, for a later step of any
// function, so that every call ends. Half of the functions have no unwind entry.
std::string tangled_functions(std::mt19937& random, unsigned count) {
  std::string code;
  for (unsigned f = 0; f < count; ++f) {
    const bool has_unwind_entry = random() % 2 != 0;
    code += fmt::format(".type f{0}, @function\nf{0}: {1}\nxor %eax, %eax\n", f,
                        has_unwind_entry ? ".cfi_startproc" : "");
    for (unsigned step = 0; step < 3; ++step) {
      code +=
          fmt::format(".L{}_{}: add ${}, %eax\ntest ${}, %dil\n", f, step, f, 1 << random() % 4);
      const char* const jumps[] = {"jz", "jnz", "{disp32} jz", "{disp32} jnz"};
      code += fmt::format("{} .L{}_{}\n", jumps[random() % 4], random() % count,
                          step + 1 + random() % (3 - step));
    }
    code += fmt::format(".L{0}_3: ret\n{1}\n.size f{0}, . - f{0}\n", f,
                        has_unwind_entry ? ".cfi_endproc" : "");
  }
  code += ".globl main\n.type main, @function\nmain: mov $16, %edi\n1:\n";
  for (unsigned f = 0; f < count; ++f) code += fmt::format("call f{}\n", f);
  return code +
         "dec %edi\njnz 1b\nxor %eax, %eax\nret\n.section .note.GNU-stack, \"\", @progbits\n";
}

TEST_P(Returns, EachCallOfTangledFunctionsReturnsOnceWhicheverAreTraced) {
  REQUIRE_PROGRAM("cc");
  constexpr unsigned kCount = 12;
  for (unsigned seed = 0; seed < (wants_full_matrix() ? 100U : 4U); ++seed) {
    std::mt19937 random(seed);
    const std::string app = scratch_ / ("tangle" + std::to_string(seed));
    output_of({"cc", "-o", app, scratch_.write("tangle.s", tangled_functions(random, kCount))});
    Command flags{"--count"};
    Calls expected;
    for (unsigned f = 0; f < kCount; f += 1 + random() % 2) {
      flags = flags + Command{"-e", fmt::format("a.out:f{}:*", f)};
      expected[fmt::format("f{}", f)] = {16, 16};
    }
    const Traced traced = trace(flags, {app});
    EXPECT_EQ(calls_of(traced), expected) << "seed " << seed;
    EXPECT_THAT(traced.result.err, Not(HasSubstr("warning"))) << "seed " << seed;
  }
}

TEST_P(Returns, AGuestThatLeavesByLongjmpHidesNoLaterReturn) {
  EXPECT_THAT(trace_sharing({"-e", "sharing:framed_host:return"}, {"framed_guest", "framed_host"})
                  .rows("event", {"/args/retval"}),
              ElementsAre("0", "0", "0", "0"));
}

TEST_P(Returns, RunningOnIntoAnotherFunctionIsATailCall) {
  const Traced traced = trace_sharing(
      {"-e", "sharing:outer:*", "-e", "sharing:inner:*", "-e", "sharing:*the_next:*", "--count"},
      {"outer", "inner", "pops_into_the_next"});
  EXPECT_EQ(calls_of(traced), (Calls{{"outer", {4, 4}},
                                     {"inner", {8, 8}},
                                     {"pops_into_the_next", {4, 4}},
                                     {"the_next", {4, 4}}}));
}

TEST_P(Returns, LatencyPairsEveryCallOrCountsItsTailCallAsLost) {
  const Command called{"guest_if_odd", "framed_guest", "bare_guest", "host", "pops_into_the_next"};
  const Traced all = trace_sharing({"-e", "sharing:*guest*:entry", "-e", "sharing:*host:entry",
                                    "-e", "sharing:pops*:entry", "--latency", "return", "--events"},
                                   called);
  EXPECT_EQ(all.rows("event", {}).size(), 4 * (called.size() - 1));
  EXPECT_THAT(all.rows("lost", {"/reason", "/count"}),
              ElementsAre(testing::MatchesRegex(".?tail_call.? 4")));
  const Traced host =
      trace_sharing({"-e", "sharing:host:entry", "--latency", "return", "--events"}, called);
  EXPECT_THAT(host.rows("event", {"/end/args/retval"}), ElementsAre("100", "101", "102", "103"));
  EXPECT_THAT(host.result.err, Not(HasSubstr("tail call")));
}

TEST_P(Returns, AWayInOrOutThatCannotBeWatchedIsWarnedOf) {
  const std::pair<std::string, const char*> cases[] = {
      {"has_a_called_middle", "also fires for calls of other code"},
      {"has_a_counted_ending", "also fires for calls of other code"},
      {"leaves_by_its_counter", "not every exit of leaves_by_its_counter may be seen"}};
  for (const auto& [function, warning] : cases) {
    EXPECT_THAT(trace_sharing({"-e", "sharing:" + function + ":return"}, {function}).result.err,
                HasSubstr(warning));
  }
}

TEST(SharedEndings, SdtAttachWarnsThatItCannotTellTheCallsApart) {
  const auto warnings = [](const std::string& probe) {
    return run({tool("sdt-attach"), "--dry-run", "-e", probe, fixture("functions/sharing")}).err;
  };
  EXPECT_THAT(warnings(":host:return"), HasSubstr("jumps into the middle of this one"));
  EXPECT_THAT(warnings(":near_guest:return"), Not(HasSubstr("also fires")));
}

TEST(SharedCode, AnotherFunctionWithTheSameCodeIsNamedButAMereAliasIsNot) {
  const auto warnings = [](const std::string& path, const std::string& function) {
    return run({tool("sdt-attach"), "--dry-run", "-e", ":" + function + ":entry", path}).err;
  };
  const std::string sharing = fixture("functions/sharing");
  EXPECT_THAT(warnings(sharing, "folded"), HasSubstr("calls of merged count too"));
  EXPECT_THAT(warnings(kSystemLibc, "memcpy"), HasSubstr("calls of memmove count too"));
  EXPECT_THAT(warnings(sharing, "host"), Not(HasSubstr("count too")));
  for (const char* function : {"malloc", "free", "open", "strchr", "memset", "strtol"}) {
    EXPECT_THAT(warnings(kSystemLibc, function), Not(HasSubstr("count too")));
  }
}

TEST_P(Returns, RetpolinesAreTheJumpsAndReturnsThatTheyStandFor) {
  const Command compilers[] = {{"gcc", "-mindirect-branch=thunk", "-mfunction-return=thunk"},
                               {"clang", "-mretpoline"}};
  for (const Command& compiler : compilers) {
    REQUIRE_PROGRAM(compiler[0]);
    const std::string app = scratch_ / compiler[0];
    output_of(compiler + Command{"-O2", "-fcf-protection=none", "-o", app,
                                 source_path("fixtures/functions/retpolines.c")});
    const Traced traced = trace({"-e", "a.out:run_steps:*", "-e", "a.out:hand_over:*"}, {app});
    EXPECT_THAT(traced.rows("event", {"/probe", "/args/retval"}),
                ElementsAre("hand_over:entry", "hand_over:return null", "run_steps:entry",
                            "run_steps:return 18"))
        << compiler[0];
    EXPECT_THAT(traced.result.err, Not(HasSubstr("may be seen")));
  }
}

TEST(InlineRetpolines, LeaveAFunctionWithoutReturnProbes) {
  REQUIRE_PROGRAM("gcc");
  const Scratch scratch;
  output_of({"gcc", "-O2", "-fcf-protection=none", "-mindirect-branch=thunk-inline", "-o",
             scratch / "app", source_path("fixtures/functions/retpolines.c")});
  const Result result =
      run({tool("sdt-attach"), "--dry-run", "-e", ":run_steps:return", scratch / "app"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("its exits could not be found"));
}

TEST_P(Returns, MemsetIsNotWmemsetAndTheVdsoIsWarnedOf) {
  const std::string fills = scratch_.copy(fixture("functions/fills"));
  scratch_.copy(kSystemLibc, "lib/libc.so.6");
  options_.env = {"LD_LIBRARY_PATH=" + scratch_ / "lib"};
  const Command flags{"-e", "libc:memset:*", "--count"};
  EXPECT_EQ(calls_of(trace(flags, {fills})), (Calls{{"memset", {500, 500}}}));
  EXPECT_THAT(calls_of(trace(flags, {fills, "wide"})), IsEmpty());
  EXPECT_THAT(trace({"-e", "libc:time:entry"}, {fills}).result.err, HasSubstr("vDSO"));
}

TEST_P(Returns, EveryCallOfLibcUnderBashReturnsOnceOrLeavesInAWayThatHasAName) {
  REQUIRE_FILE("/bin/bash");
  // Of its children, one leaves by longjmp after a failed expansion, and one runs a program.
  const std::string script = R"sh(
    trap 'echo signal' USR1; kill -USR1 $$
    for word in pear apple fig; do printf '%8s %05.1f %q\n' "${word^^}" "${#word}" "$word "; done
    [[ abc123 =~ ([a-z]+)([0-9]+) ]] && echo "${BASH_REMATCH[2]}" /b[i]n
    printf '%(%Y)T %03000d\n' 40000000 7
    echo one | { read -r line; echo "$line $(echo two)"; }
    (: "${unset_name?}") 2>/dev/null || echo failed
    "$BASH" -c 'echo inner'; :)sh";
  const std::string libc = scratch_.copy(kSystemLibc, "lib/libc.so.6");
  const Command bash{"env", "LD_LIBRARY_PATH=" + scratch_ / "lib", scratch_.copy("/bin/bash")};
  Calls calls = calls_of(trace({"-e", libc + "::*", "--wait", "--count", "--max-probes", "50000"},
                               bash + Command{"-c", script}));
  ASSERT_GT(calls.size(), 200U);

  const int forks = calls["fork"].first;
  const int processes = forks + 1;
  const int programs = 2;
  EXPECT_GE(forks, 5);
  // Entries less returns. Those that are not exported have names only with a debug file.
  const std::map<std::string, int> unreturned = {
      {"fork", -forks},  // it returns in the child too
      {"_Fork", -forks},
      {"execve", programs - 1},
      {"__libc_start_main", programs},  // still running at the exit
      {"__libc_start_call_main", programs},
      {"exit", processes},
      {"__run_exit_handlers", processes},
      {"_Exit", processes},
      {"__longjmp_chk", 1},
      {"____longjmp_chk", 1}};
  std::set<std::string> can_return;
  for (const Site& site : sites_of(libc, {"::return"})) {
    can_return.insert(site.function);
  }
  for (const auto& [function, counts] : calls) {
    const auto named = unreturned.find(function);
    // A signal handler returns into __restore_rt, which leaves by sigreturn.
    const bool never_returns = function == "__restore_rt" ||
                               (function.starts_with("sub_") && !can_return.contains(function));
    EXPECT_EQ(counts.first - counts.second, named != unreturned.end() ? named->second
                                            : never_returns           ? counts.first
                                                                      : 0)
        << function;
  }
}

TEST(CallHazards, NoEntryMovesOntoACallAndNoneStaysOnOneWhereThatKills) {
  const Module module = open_module(fixture("functions/sharing"));
  const Program program(*module.file);
  const auto sites = [&](const char* function, const char* release) {
    std::vector<Site> made;
    const WantedProbes wanted{
        .named = find_functions(program, function).at(0), .entry = true, .all_instructions = true};
    make_function_sites(program, KernelAbilities::of_release(release), wanted,
                        [&](Site&& site) { made.push_back(std::move(site)); });
    return short_names(made);
  };
  EXPECT_EQ(sites("calls_a_middle", "6.8.0"), "entry! 0! 5");
  EXPECT_EQ(sites("calls_a_middle", "7.3.0"), "entry 0 5");
  const Site entry = sites_of(module.file->path(), {":calls_after_its_prologue:entry"}).at(0);
  EXPECT_EQ(entry.address, entry.in_function.start);
}

}  // namespace
}  // namespace sdt::test
