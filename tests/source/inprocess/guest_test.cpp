// The agent is a good guest: whatever the program does, it runs as it would have, and every hit is
// reported or counted as lost. The tracer runs without privileges.
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "base/files.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Json = nlohmann::json;
using Counts = std::map<std::string, std::uint64_t>;

const RunOptions kAsNobody{.unprivileged = true};

class Guest : public testing::Test {
 protected:
  // The answer goes to a file, which leaves standard output to the program.
  [[nodiscard]] Command tracing(const Command& flags, const Command& program) const {
    return Command{tracer_, "--json", "-o", answer_} + flags + Command{"--"} + program;
  }

  Result trace(const Command& flags, const Command& program) const {
    Result result = run(tracing(flags, program), kAsNobody);
    EXPECT_EQ(result.status, 0) << result;
    return result;
  }

  [[nodiscard]] std::vector<Json> answer(const std::string& type,
                                         const std::string& path = "") const {
    std::vector<Json> found;
    for (const std::string& line : lines(read_file(path.empty() ? answer_ : path))) {
      if (Json record = Json::parse(line); record["type"] == type) found.push_back(record);
    }
    return found;
  }

  // By probe, and by the first key where there is one.
  [[nodiscard]] Counts counts(const std::string& path = "") const {
    Counts counts;
    for (Json& row : answer("count", path)) {
      const std::string key = row["by"].empty() ? "" : " " + row["by"].front().dump();
      counts[row["probe"].get<std::string>() + key] += row["count"].get<std::uint64_t>();
    }
    return counts;
  }

  [[nodiscard]] std::string copy(const std::string& name) const {
    return scratch_.copy(fixture("inprocess/" + name));
  }

  Scratch scratch_;
  std::string tracer_ = scratch_.copy_tool("sdt-trace");
  std::string guest_ = copy("inprocess_guest");
  std::string plugin_ = copy("libinprocess_plugin.so");
  std::string answer_ = scratch_ / "answer.json";
  const Command count_ticks_{"--count", "-e", "guest:tick"};
  const Command count_ticks_by_value_{"--count", "--by", "n", "-e", "guest:tick"};
};

TEST_F(Guest, KeepsRegistersFlagsErrnoAndTheRedZone) {
  const std::string program = copy("inprocess_state");
  ASSERT_EQ(output_of({program}), "changed=0\n");
  for (const Command& flags : {Command{"--count"}, Command{"--count", "--stack"}, Command{}}) {
    EXPECT_EQ(trace(flags, {program}).out, "changed=0\n");
  }
  const std::vector<Json> events = answer("event");
  EXPECT_EQ(events.at(1)["args"], Json::parse(R"({"arg1": 4353, "arg2": 8705, "arg3": 13057,
      "arg4": 17409, "arg5": 21761, "arg6": 26113, "arg7": 30465, "arg8": 43521, "arg9": 60929,
      "arg10": 17, "arg11": 715, "arg12": null})"));
}

TEST_F(Guest, ReachesOneByteMarkersOrNamesThem) {
  const Result result = trace({"--count"}, {copy("inprocess_state")});
  const Counts expected{
      {"byhand:state", 128},         {"byhand:first", 1},       {"byhand:second", 1},
      {"byhand:third", 1},           {"byhand:padded", 2},      {"byhand:before_switch", 2},
      {"byhand:before_call", 1},     {"byhand:before_load", 1}, {"byhand:before_branch", 1},
      {"byhand:before_constant", 1}, {"byhand:before_jump", 1}, {"ours:wide", 1}};
  EXPECT_EQ(counts(), expected);
  EXPECT_THAT(result.err,
              testing::ContainsRegex("byhand:unreachable at 0x[0-9a-f]+ is not traced"));
}

TEST_F(Guest, ReachesOneByteMarkersBeforeShortInstructionsAndPadding) {
  const Result result = trace({"--count"}, {copy("inprocess_cramped")});
  const Counts expected{{"byhand:in_loop", 3},
                        {"byhand:before_short_branch", 3},
                        {"byhand:before_long_instruction", 1},
                        {"byhand:before_zeros", 1},
                        {"byhand:before_traps", 1}};
  EXPECT_EQ(counts(), expected);
  EXPECT_THAT(result.err,
              testing::ContainsRegex("byhand:before_data at 0x[0-9a-f]+ is not traced"));
}

TEST_F(Guest, DoesNotRunAProgramOfWhichItCanTraceNothing) {
  const Result result =
      run(tracing({"-e", "byhand:unreachable"}, {copy("inprocess_state")}), kAsNobody);
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr("can reach none of the selected sites"));
}

TEST_F(Guest, MakesNoSystemCallAtAHit) {
  trace(count_ticks_by_value_, {guest_, "no-system-calls"});
  EXPECT_EQ(counts(), (Counts{{"guest:tick 0", 1}, {"guest:tick 1", 20000}}));
}

TEST_F(Guest, CallsNothingOutsideItself) {
  REQUIRE_PROGRAM("nm");
  const std::string agent = build_path("lib/libsdt-agent.so");
  EXPECT_THAT(lines(output_of({"nm", "-Duj", agent})),
              testing::UnorderedElementsAre("__libc_stack_end", "_r_debug"));
}

TEST_F(Guest, TakesNoSignalThreadOrDescriptor) {
  const std::string untraced = output_of({guest_, "footprint"}, kAsNobody);
  ASSERT_THAT(untraced, HasSubstr("SigCgt"));
  EXPECT_EQ(trace({}, {guest_, "footprint"}).out, untraced);
  EXPECT_EQ(answer("event").size(), 2);
}

TEST_F(Guest, SurvivesMoreThreadsThanItHasSlots) {
  trace(count_ticks_, {guest_, "churn"});
  EXPECT_EQ(counts(), (Counts{{"guest:tick", 4500}}));
  trace({"-e", "guest:tick"}, {guest_, "churn"});
  std::map<int, int> hits_of_thread;
  for (const Json& event : answer("event")) ++hits_of_thread[event["tid"]];
  EXPECT_EQ(hits_of_thread.size(), 4500);
}

TEST_F(Guest, FollowsForkAndExec) {
  trace(count_ticks_, {guest_, "family"});
  EXPECT_EQ(counts(), (Counts{{"guest:tick", 80001}}));
  trace({"--count", "--by", "n,pid", "-e", "guest:tick"}, {guest_, "family"});
  std::map<int, int> pid_of;
  for (const Json& row : answer("count")) {
    EXPECT_EQ(row["count"], row["by"]["n"] == 0 ? 20001 : 20000);
    pid_of[row["by"]["n"]] = row["by"]["pid"];
  }
  ASSERT_EQ(pid_of.size(), 4);
  EXPECT_EQ(pid_of[1], pid_of[2]);
  EXPECT_EQ((std::set{pid_of[0], pid_of[1], pid_of[3]}).size(), 3);
}

TEST_F(Guest, GivesPidsAsTheTracerSeesThem) {
  REQUIRE_ROOT();
  Child tracer(
      tracing({"--engine", "inprocess", "--wait", "--count", "--by", "pid", "-e", "guest:*"},
              {"unshare", "--pid", "--fork", guest_, "family"}));
  ASSERT_EQ(tracer.finish().status, 0);
  EXPECT_EQ(counts().count("guest:tick 1"), 0);
  EXPECT_FALSE(counts().empty());
}

TEST_F(Guest, FollowsLibrariesAsTheyComeAndGoEvenUnderMdwe) {
  const Result result = trace({"--wait", "--count", "-e", "plugin:*"}, {guest_, "mdwe", plugin_});
  EXPECT_THAT(result.out, HasSubstr("leaked=0"));
  EXPECT_EQ(counts(), (Counts{{"plugin:start", 10}, {"plugin:work", 10}}));
  if (!result.out.starts_with("mdwe=1")) GTEST_SKIP() << "MDWE needs Linux 6.3";
}

TEST_F(Guest, RecordsAMarkerInASignalHandlerThatInterruptsAHit) {
  const Result result = trace({"--count", "--by", "text,n"}, {guest_, "signals"});
  std::map<std::string, std::uint64_t> by_probe;
  for (const Json& row : answer("count")) by_probe[row["probe"]] += row["count"].get<int>();
  EXPECT_EQ(result.out, std::to_string(by_probe["guest:say"]) + " " +
                            std::to_string(by_probe["guest:tick"]) + "\n");
  EXPECT_EQ(answer("count").size(), 2);
}

TEST_F(Guest, GoesOnAfterHandlersJumpOutOfHits) {
  const Result result = trace({"--count", "--by", "n,text"}, {guest_, "jumps"});
  EXPECT_EQ(counts()["guest:tick 1"], 20000);
  EXPECT_THAT(result.err, Not(HasSubstr("lost")));
}

TEST_F(Guest, ShowsBadStringsAsUnavailable) {
  for (const char* mode : {"strings", "sandboxed-strings"}) {
    trace({"-e", "guest:say"}, {guest_, mode});
    Json texts = Json::array();
    for (const Json& event : answer("event")) texts.push_back(event["args"]["text"]);
    EXPECT_EQ(texts.dump(), R"(["edge",null,null,null,null,"literal"])") << mode;
  }
}

TEST_F(Guest, DropsAndCountsWhenTheBuffersAreFull) {
  Child tracer(tracing({"-e", "guest:say", "--string-size", "3999"}, {guest_, "flood"}), kAsNobody);
  tracer.await_out("ready");
  tracer.signal(SIGSTOP);
  tracer.send("\n");
  tracer.await_out("flooded");
  tracer.signal(SIGCONT);
  ASSERT_EQ(tracer.finish().status, 0);
  std::uint64_t lost = 0;
  for (const Json& line : answer("lost")) lost += line["count"].get<std::uint64_t>();
  EXPECT_GT(lost, 0);
  EXPECT_EQ(answer("event").size() + lost, 50000);
}

TEST_F(Guest, BothSidesSurviveAProgramThatOverwritesTheBuffers) {
  const Result result = trace(
      count_ticks_by_value_ + Command{"--and", "-e", "guest:tick", "--record", scratch_ / "r"},
      {guest_, "scribble"});
  EXPECT_EQ(result.out, "survived\n");
  EXPECT_THAT(result.err, HasSubstr("the command overwrote its trace buffers"));
}

TEST_F(Guest, RunsOnUnpatchedAfterTheTracerIsKilled) {
  for (const Command& flags : {count_ticks_, count_ticks_by_value_}) {
    Child tracer(tracing(flags, {guest_, "outlive", plugin_}), kAsNobody);
    tracer.await_out("ready");
    tracer.signal(SIGKILL);
    const std::string state = "/proc/" + tracer.pid_text() + "/status";
    ASSERT_TRUE(eventually([&] { return read_file(state).find("zombie") != std::string::npos; }));
    tracer.send("\n");
    ASSERT_TRUE(eventually([&] { return tracer.out().ends_with("done\n"); })) << tracer.out();
    EXPECT_EQ(tracer.out(), "enabled=1 patched=1\nready\nenabled=0 patched=0\nleaked=0\ndone\n");
  }
}

TEST_F(Guest, SharesAMarkerWithAKernelUprobe) {
  REQUIRE_ROOT();
  const Command in_kernel = Command{tracer_, "--engine", "kernel", "--json"} + count_ticks_;
  const std::string early_answer = scratch_ / "early.json";
  const std::string late_answer = scratch_ / "late.json";
  for (const bool kernel_is_first : {true, false}) {
    std::optional<Child> kernel;
    const auto attach = [&] {
      kernel.emplace(in_kernel +
                     Command{"-o", kernel_is_first ? early_answer : late_answer, guest_});
      kernel->await_err("tracing");
    };
    if (kernel_is_first) attach();
    Child agent(tracing(count_ticks_, {guest_, "halves"}), kAsNobody);
    agent.await_out("ready");
    if (!kernel_is_first) attach();
    EXPECT_THAT(agent.finish().err, HasSubstr("in-process engine"));
    EXPECT_EQ(counts(), (Counts{{"guest:tick", 40000}}));
    kernel->signal(SIGINT);
    kernel->finish();
  }
  EXPECT_EQ(counts(early_answer), (Counts{{"guest:tick", 40000}}));
  EXPECT_EQ(counts(late_answer), (Counts{{"guest:tick", 20000}}));
}

TEST_F(Guest, AutoTakesTheKernelWhereItIsAllowed) {
  const Command command = Command{tracer_} + count_ticks_ + Command{"--", guest_, "after-exec"};
  EXPECT_THAT(run(command, kAsNobody).err, HasSubstr("with the in-process engine"));
  REQUIRE_ROOT();
  EXPECT_THAT(run(command).err, HasSubstr("with the kernel engine"));
}

TEST_F(Guest, RefusesWhatItCannotEnter) {
  const std::string setuid = scratch_.copy(guest_, "setuid");
  ASSERT_EQ(::chmod(setuid.c_str(), 04755), 0);
  const struct {
    Command arguments;
    const char* message;
  } cases[] = {{{"--", setuid, "halves"}, "it is a setuid program"},
               {{guest_}, "not every user of a file"}};
  for (const auto& c : cases) {
    const Result result = run(Command{tracer_, "--engine", "inprocess"} + c.arguments, kAsNobody);
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, HasSubstr(c.message));
  }
}

TEST_F(Guest, NamesALimitOrAnEnvironmentThatKeepsItOut) {
  REQUIRE_PROGRAM("prlimit");
  const Command command = tracing({"--count"}, {guest_, "after-exec"});
  EXPECT_THAT(run(Command{"prlimit", "--fsize=100000"} + command, kAsNobody).err,
              HasSubstr("ulimit -f"));
  EXPECT_THAT(trace({"--wait", "-e", "guest:*"}, {"env", "-i", guest_, "after-exec"}).err,
              HasSubstr("lacks LD_PRELOAD"));
}

TEST_F(Guest, NamesAChildThatRunsWithoutIt) {
  const std::string setuid = scratch_.copy(guest_, "setuid");
  ASSERT_EQ(::chmod(setuid.c_str(), 04755), 0);
  const auto expect_warning = [&](const std::string& child, const char* warning) {
    Child tracer(
        tracing({"--wait", "--count", "-e", "guest:*"}, {"sh", "-c", child + " halves; true"}),
        kAsNobody);
    tracer.await_err(warning);
    const Result result = tracer.finish();
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, Not(HasSubstr("the child sh ")));
  };
  expect_warning("env -i " + guest_, "inprocess_guest is not traced: its environment lacks");
  expect_warning("LD_PRELOAD=libm.so.6 " + guest_, "its LD_PRELOAD lacks the agent");
  expect_warning(copy("inprocess_static"), "is not traced: it is a static program");
  // The bit takes effect only on another user's file, and where the mount allows it.
  REQUIRE_ROOT();
  struct statvfs mount {};
  ASSERT_EQ(::statvfs(setuid.c_str(), &mount), 0);
  if ((mount.f_flag & ST_NOSUID) != 0) GTEST_SKIP() << "the scratch directory is mounted nosuid";
  expect_warning(setuid, "the child setuid is not traced");
}

TEST_F(Guest, IsFoundWhereverTheInstallationIsMoved) {
  const std::string moved = scratch_.copy(tracer_, "odd: place/bin/sdt-trace");
  const Command command = Command{moved, "--count", "--", guest_, "after-exec"};
  EXPECT_THAT(run(command, kAsNobody).err, HasSubstr("agent is missing"));
  scratch_.copy(build_path("lib/libsdt-agent.so"), "odd: place/lib/libsdt-agent.so");
  EXPECT_THAT(output_of(command, kAsNobody), HasSubstr("20000"));
}

class EveryMarker : public Guest {
 protected:
  void SetUp() override { REQUIRE_PROGRAM("readelf"); }

  // Counts the hits of all markers that readelf finds in a copy of the program.
  Counts count_all(const std::string& program, const Command& arguments, const std::string& input) {
    const auto notes = lines(output_of({"readelf", "-n", program}));
    const auto sites = std::count_if(notes.begin(), notes.end(), [](const std::string& line) {
      return line.find("NT_STAPSDT") != std::string::npos;
    });
    // Python makes one call more if its standard error holds anything, as our first line may or
    // not.
    const Command after_a_line = {"sh", "-c", R"(echo >&2; exec "$@")", "sh"};
    Child tracer(after_a_line + tracing({"--count"}, Command{scratch_.copy(program)} + arguments),
                 kAsNobody);
    tracer.send(input);
    const Result result = tracer.finish();
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.err, HasSubstr(" at " + std::to_string(sites) + " sites in "));
    EXPECT_THAT(result.err, Not(HasSubstr("sdt-trace: warning")));
    return counts();
  }
};

TEST_F(EveryMarker, OfDebiansPythonIsPatchedAndCountsExactly) {
  const std::string python = "/usr/bin/python3.11";
  REQUIRE_FILE(python);
  const std::string script =
      "import gc, sys\n"
      "def work(): gc.collect(); sys.audit('work')\n"
      "for _ in range(int(sys.argv[1])): work()\n";
  Counts idle = count_all(python, {"-I", "-S", "-", "0"}, script);
  Counts busy = count_all(python, {"-I", "-S", "-", "100"}, script);
  for (const std::string name :
       {"function__entry", "function__return", "gc__start", "gc__done", "audit"}) {
    EXPECT_EQ(busy["python:" + name] - idle["python:" + name], 100) << name;
  }
}

TEST_F(EveryMarker, OfDebiansPostgresIsPatchedAndCountsExactly) {
  const std::string directory = "/usr/lib/postgresql/15/bin/";
  REQUIRE_FILE(directory + "postgres");
  const std::string data = scratch_ / "data";
  output_of({directory + "initdb", "--no-sync", "--no-locale", data},
            {.directory = scratch_.path(), .unprivileged = true});
  Counts found = count_all(directory + "postgres", {"--single", "-F", "-D", data, "postgres"},
                           "select 1\nselect 2\nselect 3\n");
  for (const std::string step : {"", "parse__", "rewrite__", "plan__", "execute__"}) {
    EXPECT_EQ(found["postgresql:query__" + step + "start"], 3) << step;
    EXPECT_EQ(found["postgresql:query__" + step + "done"], 3) << step;
  }
}

}  // namespace
}  // namespace sdt::test
