// Whose hits count: files, processes and commands.
#include <sys/stat.h>

#include <csignal>

#include "base/files.h"
#include "source/kernel/tracing.h"

namespace sdt::test {
namespace {

class KernelTargets : public KernelTest {
 protected:
  [[nodiscard]] std::string write_script(const std::string& text,
                                         const std::string& interpreter = "/bin/sh") const {
    std::string path = scratch_.write("script", "#!" + interpreter + "\n" + text + "\n");
    ::chmod(path.c_str(), 0755);
    return path;
  }
};

Texts hits(std::initializer_list<int> tags) {
  Texts texts;
  for (const int tag : tags) texts.push_back("kin:hit " + std::to_string(tag));
  return texts;
}

// From "serving PID".
std::string served_pid(Child& target) { return target.read_line().substr(8); }

char state_of(const std::string& pid) {
  const std::string stat = read_file("/proc/" + pid + "/stat");
  return stat[stat.rfind(')') + 2];
}

TEST_P(EachWay, AFileMeansAllItsProcessesOldAndNew) {
  const std::string kin = copy_kin();
  Child old({kin, "serve"});
  old.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", kin});
  ask(old, "hit:1");
  run({kin, "hit:2", "fork:3"});
  interrupt(*tracer);
  EXPECT_EQ(events(), hits({1, 2, 3}));
  EXPECT_EQ(member(records("event").at(0), "pid"), old.pid_text());
  EXPECT_FALSE(has_breakpoints(old.pid()));
}

TEST_P(EachWay, AProcessWithoutChildrenLeavesOthersUntouched) {
  const std::string kin = copy_kin();
  Child target({kin, "serve"});
  Child stranger({kin, "serve"});
  target.read_line();
  stranger.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", "-p", target.pid_text()});
  ask(target, "hit:1");
  ask(target, "thread:2");
  EXPECT_TRUE(ask(stranger, "hit:9").ends_with(" unheard"));
  EXPECT_TRUE(has_breakpoints(target.pid()));
  EXPECT_FALSE(has_breakpoints(stranger.pid()));

  target.finish();
  EXPECT_EQ(tracer->finish().status, 0) << "it ends when its target does";
  EXPECT_EQ(events(), hits({1, 2}));
}

TEST_P(EachWay, TheFirstChildOfAProcessMissesNothing) {
  const std::string kin = copy_kin();
  for (const std::string first : {"fork", "spawn"}) {
    Child target({kin, "serve"});
    target.read_line();
    const auto tracer = start_tracer({"-e", "kin:hit", "-p", target.pid_text()});
    for (const auto& word : Texts{first + ":1", "hit:2", "spawn:3", "fork:4"}) ask(target, word);
    run({kin, "hit:9", "fork:9"});
    EXPECT_FALSE(contains(interrupt(*tracer), "may be missing"));
    EXPECT_EQ(events(), hits({1, 2, 3, 4})) << first;
  }
}

TEST_P(EachWay, ChildrenFromBeforeAndTheirChildrenCount) {
  const std::string kin = copy_kin();
  Child target({kin, "worker", "worker", "serve"});
  const std::string grandchild = served_pid(target);
  const auto tracer = start_tracer({"-e", "kin:hit", "-p", target.pid_text()});
  ask(target, "hit:1");
  run({kin, "hit:9"});
  ask(target, "fork:2");
  interrupt(*tracer);
  EXPECT_EQ(events(), hits({1, 2}));
  EXPECT_EQ(member(records("event").at(0), "pid"), grandchild);
}

TEST_F(KernelTargets, AnotherProgramThatAChildRunsIsFollowedWithAWarning) {
  const std::string kin = copy_kin();
  const std::string other = scratch_.copy(kin, "other");
  Child server({kin, "serve"});
  server.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", "-p", server.pid_text()});
  ask(server, "exec:" + write_script(other + " serve; true"));
  tracer->await_err("the first events in " + other + " may be missing");
  ask(server, "hit:1");
  server.finish();
  EXPECT_EQ(tracer->finish().status, 0);
  EXPECT_EQ(events(), hits({1}));
}

TEST_F(KernelTargets, AChildThatCouldNotBeHeldIsFollowedWithAWarning) {
  Child target({copy_kin(), "serve"});
  target.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", "-p", target.pid_text()});
  target.send("clone\n");
  tracer->await_err("may be missing");
  ask(target, "hit:1");
  interrupt(*tracer);
  EXPECT_EQ(events(), hits({1}));
}

TEST_P(EachWay, AProcessWhoseMainThreadHasEnded) {
  Child target({copy_kin(), "headless", "serve"});
  target.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", "-p", target.pid_text()});
  ask(target, "hit:1");
  interrupt(*tracer);
  EXPECT_EQ(events(), hits({1}));
}

TEST_P(EachWay, AnExecFromAnotherThread) {
  trace({"-e", "kin:hit", "-e", "early:wake", "--", copy_kin(), "hit:1", "reexec:2"});
  EXPECT_EQ(events(), (Texts{"early:wake 7", "kin:hit 1", "early:wake 7", "kin:hit 2"}));
}

TEST_P(EachWay, LibrariesThatHaveNoPath) {
  const auto library = [&](const char* name) {
    return scratch_.copy(fixture("markers/plugin.so"), name);
  };
  Child host({copy("markers/plugin-host"), library("a.so"), "delete:" + library("b.so"),
              "memfd:" + library("c.so")});
  host.read_line();
  const auto tracer = start_tracer({"-e", "addon:serve", "-p", host.pid_text()});
  EXPECT_EQ(ask(host, ""), "semaphores 1 1 1");
  interrupt(*tracer);
  EXPECT_EQ(events(), (Texts{"addon:serve 1 41", "addon:serve 2 41", "addon:serve 3 41"}));
}

TEST_P(EachWay, ALibraryThatARunningProcessOpensLater) {
  Child target({copy_kin(), "serve"});
  target.read_line();
  const auto tracer = start_tracer({"--wait", "-e", "addon:serve", "-p", target.pid_text()});
  target.send("open:" + copy("markers/plugin.so") + "\n");
  target.await_out("plugin semaphore");
  interrupt(*tracer);
  EXPECT_EQ(events(), Texts{"addon:serve 1 41"});
}

TEST_F(KernelTargets, AProcessInAContainerKeepsOurPids) {
  REQUIRE_PROGRAM("unshare");
  const std::string kin = copy_kin();
  const std::string hidden = scratch_ / "inside";
  const std::string script =
      "mkdir $1 && mount -t tmpfs none $1 && cp $0 ${0%/*}/libearly.so $1 &&"
      "exec $1/kin serve";
  Child container({"unshare", "-pfm", "--mount-proc", "sh", "-c", script, kin, hidden});
  ASSERT_EQ(served_pid(container), "1");
  const std::string pid = container.pid_text();
  const std::string inner =
      std::to_string(std::stoi(read_file("/proc/" + pid + "/task/" + pid + "/children")));

  const auto tracer = start_tracer({"-e", "kin:hit", "-p", inner});
  ask(container, "hit:1");
  ask(container, "spawn:2");
  interrupt(*tracer);
  container.finish();
  EXPECT_EQ(events(), hits({1, 2}));
  EXPECT_EQ(member(records("event").at(0), "pid"), inner);
}

TEST_P(EachWay, ATracerInAContainerGivesItsOwnPids) {
  REQUIRE_PROGRAM("unshare");
  const Result result = run(Command{"unshare", "-pfm", "--mount-proc"} +
                            tracer({"-e", "kin:hit", "--", copy_kin(), "thread:1", "spawn:2"}));
  ASSERT_EQ(events(), hits({1, 2})) << result;
  for (const std::string& event : records("event")) {
    const std::string said = "hit " + member(event, "tag") + " by " + member(event, "pid") + " ";
    EXPECT_TRUE(contains(result.out, said)) << event << result;
  }
  const std::string on_thread = records("event")[0];
  EXPECT_GT(std::stoi(member(on_thread, "tid")), std::stoi(member(on_thread, "pid")));
}

TEST_P(EachWay, ACommandFromItsFirstConstructorWithItsChildren) {
  const Result result = trace({"-e", "kin:hit", "-e", "early:wake", "--", copy_kin(), "hit:1",
                               "thread:2", "fork:3", "spawn:4", "clone", "hit:5"});
  EXPECT_EQ(events(), (Texts{"early:wake 7", "kin:hit 1", "kin:hit 2", "kin:hit 3", "early:wake 7",
                             "kin:hit 4", "kin:hit 5"}))
      << result;
}

TEST_P(EachWay, WhatACommandsChildrenExecAndOpen) {
  trace({"--wait", "-e", "early:wake", "-e", "addon:serve", "--", "sh", "-c",
         "$0 worker open:$1; true", copy_kin(), copy("markers/plugin.so")});
  EXPECT_EQ(events(), (Texts{"early:wake 7", "addon:serve 1 41"}));
}

TEST_F(KernelTargets, AThreadThatBlocksSignalsIsHeldAtADlopenToo) {
  trace({"--wait", "-e", "addon:serve", "--", copy_kin(), "deaf",
         "open:" + copy("markers/plugin.so")});
  EXPECT_EQ(events(), Texts{"addon:serve 1 41"});
}

TEST_F(KernelTargets, ACommandGetsItsOwnSignalsAndNoneOfOurs) {
  const Result result =
      trace({"-e", "kin:hit", "--", copy_kin(), "open:" + copy("markers/plugin.so"), "urgent"});
  EXPECT_TRUE(contains(result.out, "urgent 1\n")) << result;
}

TEST_F(KernelTargets, ACommandStaysStoppedUntilItIsContinued) {
  const auto tracer = start_tracer({"-e", "kin:hit", "--", copy_kin(), "serve", "stop", "hit:1"});
  const std::string pid = served_pid(*tracer);
  // It may be continued while it is only about to stop.
  EXPECT_TRUE(eventually([&] { return state_of(pid) == 't'; }));
  EXPECT_FALSE(contains(tracer->out(), "hit 1"));
  EXPECT_TRUE(eventually(
      [&] { return ::kill(std::stoi(pid), SIGCONT) == 0 && contains(tracer->out(), "hit 1"); }));
  EXPECT_EQ(tracer->finish().status, 0);
  EXPECT_EQ(events(), hits({1}));
}

TEST_F(KernelTargets, ACommandLeavesStrangersUntouched) {
  const std::string kin = copy_kin();
  Child stranger({kin, "serve"});
  stranger.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", "--", kin, "serve"});
  tracer->read_line();
  ask(*tracer, "hit:1");
  EXPECT_FALSE(has_breakpoints(stranger.pid()));
  ask(*tracer, "fork:2");
  ask(stranger, "hit:9");
  tracer->finish();
  EXPECT_EQ(events(), hits({1, 2}));
}

TEST_F(KernelTargets, AScriptMeansItsInterpreter) {
  trace({"--", write_script("", copy_kin() + " hit:1")});
  EXPECT_EQ(events(), hits({1}));
}

TEST_F(KernelTargets, ItExitsAsTheCommandDid) {
  const std::string kin = copy_kin();
  EXPECT_EQ(run(tracer({"--", kin, "exit:42"})).status, 42);
  EXPECT_EQ(run(tracer({"--", kin, "abort"}), {.directory = scratch_.path()}).status,
            128 + SIGABRT);
}

TEST_F(KernelTargets, ADaemonThatOutlivesTheCommandIsNamed) {
  const std::string script = write_script("exec 3<&0; " + copy_kin() + " serve <&3 &");
  const auto tracer = start_tracer({"--wait", "--", script});
  // The daemon may speak only after the tracer has ended.
  ASSERT_TRUE(eventually([&] { return contains(tracer->out(), "\n"); }));
  tracer->await_err("left 1 process running; to go on, use -p " + served_pid(*tracer));
  EXPECT_EQ(tracer->finish().status, 0);
  EXPECT_TRUE(contains(records("warning").at(0), "left 1 process running"));
}

TEST_F(KernelTargets, AFileThatAnUpgradeReplacesIsWarnedOf) {
  const std::string kin = copy_kin();
  const auto tracer = start_tracer({kin});
  ASSERT_EQ(::rename(scratch_.copy(kin, "newer").c_str(), kin.c_str()), 0);
  tracer->await_err("has been replaced or removed");
  interrupt(*tracer);
}

TEST_F(KernelTargets, ProgramsThatUsePtraceThemselvesStillWork) {
  REQUIRE_PROGRAM("strace");
  const std::string kin = copy_kin();
  const std::string script = write_script("strace -o " + scratch_ / "calls" + " " + kin + " hit:2");
  const Result result = trace({"-e", "kin:hit", "--", kin, "hit:1", "exec:" + script});
  EXPECT_EQ(events(), hits({1, 2}));
  EXPECT_TRUE(contains(result.err, "only in the files that are probed already")) << result;
}

TEST_F(KernelTargets, BadTargetsAreRefusedWithTheirCause) {
  const std::string kin = copy_kin();
  const std::string lonely = scratch_.copy(kin, "without-its-library/kin");
  Child threaded({kin, "headless", "serve"});
  threaded.read_line();
  const auto threads = directory_entries("/proc/" + threaded.pid_text() + "/task");
  const std::string thread = threads.at(threads[0] == threaded.pid_text() ? 1 : 0);
  const struct {
    Command flags;
    std::string cause;
  } cases[] = {
      {{"-e", "early:woke", "--", kin, "hit:1"}, "early:wake"},
      {{"--", "no-such-command"}, "no such command"},
      {{"--", scratch_.write("plain", "")}, "Permission denied"},
      {{"-e", "kin:hit", "--", lonely}, "libearly.so"},
      {{"-p", thread}, "a thread of process " + threaded.pid_text()},
  };
  for (const auto& c : cases) {
    const Result result = run(tracer(c.flags));
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_TRUE(contains(result.err, c.cause)) << result;
    EXPECT_EQ(result.out, "") << "nothing was started";
  }
}

TEST(KernelPrivileges, AMissingOneIsNamed) {
  const Scratch scratch;
  const Result result = run({scratch.copy_tool("sdt-trace"), "--engine", "kernel", "--",
                             scratch.copy(fixture("markers/gated-bfd"))},
                            {.unprivileged = true});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(contains(result.err, "CAP_BPF and CAP_PERFMON")) << result;
  EXPECT_EQ(result.out, "") << "nothing was started";
}

}  // namespace
}  // namespace sdt::test
