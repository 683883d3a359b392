// A sandboxed program lives through being traced, and gives up only what its sandbox keeps from us.
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <set>

#include "agent_fixture.h"
#include "base/files.h"
#include "base/text.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

std::string step(const std::string& name, const std::vector<int>& calls) {
  std::vector<std::string> numbers;
  numbers.reserve(calls.size());
  for (const int call : calls) numbers.push_back(std::to_string(call));
  return name + "=" + join(numbers, ",");
}

class Sandbox : public AgentFixture {
 protected:
  Result jailed(const Command& steps, const Command& flags = {"-e", "jail:speak"}) const {
    return trace(flags, Command{jail_} + steps);
  }

  void expect_own_pids() const {
    for (const Json& event : answer("event")) EXPECT_EQ(event["pid"], event["args"]["pid"]);
  }

  std::string jail_ = copy("agent/agent_jail");
  std::string open_plugin_ = "open=" + copy("inprocess/libinprocess_plugin.so");
  const Command with_plugin_{"--wait", "--count", "-e", "plugin:start"};
};

TEST_F(Sandbox, AFilterIsNoticedHoweverLibcInstallsIt) {
  for (const char* route : {"route=prctl", "route=syscall", "route=dlsym", "route=dlmopen"}) {
    for (const char* penalty : {"kill", "trap", "errno"}) {
      const Result result = jailed({route, penalty, step("deny", {SYS_process_vm_readv}), "speak"});
      EXPECT_THAT(result, IsQuiet()) << route << ' ' << penalty;
      EXPECT_EQ(values_of("text"), R"(["walnut"])");
    }
  }
}

TEST_F(Sandbox, AnyOneOfTheAgentsCallsMayBeFatal) {
  for (const int call : {SYS_gettid, SYS_getpid, SYS_newfstatat, SYS_tgkill, SYS_socket, SYS_mremap,
                         SYS_munlock, SYS_prlimit64, SYS_clock_gettime, SYS_sigaltstack}) {
    const Result result =
        jailed({step("deny", {call}), "speak", "thread", "fork", "speak", "thread"});
    EXPECT_THAT(result, IsQuiet()) << call;
    EXPECT_EQ(values_of("text"), R"(["walnut","walnut","walnut","walnut"])") << call;
    expect_own_pids();
    std::set<int> tids;
    for (const Json& event : answer("event")) tids.insert(event["tid"].get<int>());
    EXPECT_EQ(tids.size(), 4) << call;
  }
}

TEST_F(Sandbox, AChildThatCannotLearnItsPidLosesItsHitsAndSaysSo) {
  EXPECT_THAT(jailed({step("deny", {SYS_gettid, SYS_getpid}), "fork", "speak"}), IsQuiet());
  EXPECT_EQ(answer("event").size(), 1);
  expect_own_pids();
  EXPECT_THAT(jailed({step("deny", {SYS_gettid, SYS_getpid}), "bare-fork", "speak"}).err,
              HasSubstr("does not let the agent ask for its pid"));
  EXPECT_EQ(lost("threads_full"), 1);
}

TEST_F(Sandbox, LibrariesThatAreOpenedOutOfReachAreMentioned) {
  REQUIRE_ROOT();
  EXPECT_THAT(run(tracing(with_plugin_, {jail_, "unplug", open_plugin_})).err,
              HasSubstr("its agent could not reach sdt-trace"));
}

TEST_F(Sandbox, AValueThatNoAllowedCallCanReadSaysSo) {
  for (const std::string& lock : {step("only", {SYS_write, SYS_exit}), std::string("strict")}) {
    const Result result = jailed({lock, "speak"}, {"--stack", "-e", "jail:speak"});
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.out, "alive\n");
    EXPECT_THAT(result.err, HasSubstr("does not allow process_vm_readv"));
    ASSERT_EQ(values_of("text"), "[null]");
    EXPECT_THAT(answer("event")[0]["unavailable"].dump(), HasSubstr("seccomp"));
    expect_own_pids();

    EXPECT_THAT(jailed({lock, "speak", "speak"}, {"--count", "-e", "jail:speak"}), IsQuiet());
    EXPECT_EQ(total_count(), 2);
  }
}

TEST_F(Sandbox, AFilterForAllThreadsMayComeInTheMiddleOfTheirHits) {
  for (int round = 0; round < 5; ++round) {
    const Result result =
        jailed({"chatter", "route=syscall", step("deny", {SYS_process_vm_readv}), "listen"},
               {"--count", "--by", "text", "-e", "jail:speak"});
    EXPECT_THAT(result, IsQuiet());
    ASSERT_EQ(answer("count").size(), 1);
    EXPECT_EQ(answer("count")[0]["by"]["text"], "walnut");
  }
}

TEST_F(Sandbox, LibrariesAreTracedWhereTheFilterAllowsOurKindOfSocket) {
  EXPECT_THAT(jailed({step("deny-family", {AF_INET}), open_plugin_}, with_plugin_), IsQuiet());
  EXPECT_EQ(total_count(), 1);
  for (const char* route : {"route=prctl", "route=bare"}) {
    const Result result =
        jailed({route, step("deny-family", {AF_UNIX}), open_plugin_}, with_plugin_);
    EXPECT_EQ(result.out, "alive\n") << result;
    EXPECT_THAT(result.err, HasSubstr("libraries that are not traced: its seccomp filter"));
  }
}

TEST_F(Sandbox, WhatIsKnownOfAFilterGoesThroughExec) {
  const Command rerun{"exec", jail_, "speak"};
  EXPECT_THAT(jailed(Command{step("deny", {SYS_process_vm_readv, SYS_gettid})} + rerun), IsQuiet());
  EXPECT_EQ(values_of("text"), R"(["walnut"])");
  expect_own_pids();

  const struct {
    const char* route;
    const char* why;
  } cases[] = {{"route=prctl", "that does not allow the agent's calls"},
               {"route=bare", "that was not installed through libc"}};
  for (const auto& c : cases) {
    const Result result = jailed(Command{"fork", c.route, step("deny", {SYS_socket})} + rerun);
    EXPECT_EQ(result.out, "alive\n") << result;
    EXPECT_THAT(result.err, HasSubstr("the child agent_jail is not traced: it inherits a seccomp "
                                      "filter " +
                                      std::string(c.why)));
  }
}

// As under Docker and systemd.
TEST_F(Sandbox, TheTracersOwnFilterTakesAwayOnlyWhatItForbids) {
  for (const int call : {SYS_reboot, SYS_process_vm_readv, SYS_mremap}) {
    const Command tracer = tracing({"--wait", "--stack", "-e", "jail:speak", "-e", "plugin:start"},
                                   {jail_, "speak", "fork", "exec", jail_, "speak", open_plugin_});
    EXPECT_THAT(run(Command{jail_, step("deny", {call}), "exec"} + tracer, kAsNobody), IsQuiet());
    ASSERT_EQ(values_of("text"), R"(["walnut","walnut",null])") << call;
    EXPECT_THAT(answer("event")[1]["stack"].dump(), HasSubstr("__libc_start_main"));
  }
  const Result result =
      run(Command{jail_, step("deny", {SYS_connect}), "exec"} + tracing({}, {jail_, "speak"}),
          kAsNobody);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr("kills it at the agent's call of connect"));
}

TEST_F(Sandbox, ALibcWhoseSystemCallsCannotBeWatchedIsNamed) {
  using namespace std::string_view_literals;
  const std::string original = system_library("libc.so.6");
  REQUIRE_FILE(original);
  // Its vfork gets the call's number by a push and a pop, instead of a mov.
  std::string code = read_file(original);
  code.replace(code.find("\xb8\x3a\0\0\0\x0f\x05"sv), 5, "\x6a\x3a\x58\x90\x90");
  const std::string libc = scratch_.write("odd/libc.so.6", code);
  const Result result =
      trace({"--wait", "--count", "-e", "house:tick"},
            {"env", "LD_LIBRARY_PATH=" + scratch_ / "odd", copy("agent/agent_household"), "once"});
  EXPECT_THAT(result.err, HasSubstr(libc + ": the agent cannot watch its system calls"));
  EXPECT_EQ(total_count(), 1);
}

TEST_F(Sandbox, ADeathByAFilterThatBypassedLibcIsExplained) {
  const std::string deny_reads = step("deny", {SYS_process_vm_readv});
  Result result = jailed({"speak", "route=bare", deny_reads, "speak"});
  EXPECT_EQ(result.status, 128 + SIGSYS);
  EXPECT_THAT(result.err, HasSubstr("the command died at the agent's call of process_vm_readv"));

  result = jailed({"trap", "route=bare", step("deny", {SYS_gettid}), "speak"});
  EXPECT_THAT(result.err, HasSubstr("the command died at the agent's call of gettid"));

  result = jailed({"fork", "route=bare", deny_reads, "speak"});
  EXPECT_THAT(result.err, testing::ContainsRegex(
                              "the child [0-9]+ died at the agent's call of process_vm_readv"));

  result = jailed({"speak", step("deny", {SYS_write})});
  EXPECT_EQ(result.status, 128 + SIGSYS);
  EXPECT_THAT(result.err, testing::Not(HasSubstr("died at the agent's")));
}

TEST_F(Sandbox, TimesStayRightWithoutTheTimeStampCounter) {
  EXPECT_THAT(jailed({"begin", "nap", "no-tsc", "end", "begin", "nap", "end"},
                     {"--events", "-e", "jail:begin", "--latency", "jail:end"}),
              IsQuiet());
  const std::vector<Json> pairs = answer("event");
  ASSERT_EQ(pairs.size(), 2);
  // Each spans a sleep of 50 ms.
  for (const Json& pair : pairs) EXPECT_GE(pair["duration"].get<double>(), 49e6);
}

TEST_F(Sandbox, HitsWithoutAnyClockMakeNoPairs) {
  const Result result = jailed({"no-tsc", step("deny", {SYS_clock_gettime}), "begin", "end"},
                               {"--events", "-e", "jail:begin", "--latency", "jail:end"});
  EXPECT_EQ(result.out, "alive\n") << result;
  EXPECT_THAT(result.err, HasSubstr("read no clock"));
  EXPECT_TRUE(answer("event").empty());
}

}  // namespace
}  // namespace sdt::test
