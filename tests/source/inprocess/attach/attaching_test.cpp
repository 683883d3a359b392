#include <csignal>

#include "base/files.h"
#include "busy_server.h"

namespace sdt::test {
namespace {

using Attaching = BusyServer;
using testing::HasSubstr;

TEST_F(Attaching, FollowsThreadsAndChildrenAndRestoresThemAll) {
  start();
  const pid_t elder = std::stoi(ask("fork"));
  const auto tracer =
      attach(kWorkByLabel + Command{"--and", "-e", "busy:work", "--count", "--json"});
  EXPECT_EQ(ask("enabled"), "1");
  EXPECT_THAT(traces_left_in(elder), HasSubstr("changed: " + program_));
  ask("work");
  ask("thread");
  const pid_t younger = std::stoi(ask("fork"));
  EXPECT_EQ(detach(*tracer), (Counts{{"busy:work", 9},
                                     {"busy:work:entry child", 3},
                                     {"busy:work:entry main", 3},
                                     {"busy:work:entry thread", 3}}));
  EXPECT_EQ(ask("enabled"), "0");
  for (const pid_t pid : {server_->pid(), elder, younger}) EXPECT_EQ(traces_left_in(pid), "");
  EXPECT_EQ(server_->finish().status, 0);
}

TEST_F(Attaching, FollowsALibraryThatIsOpenedLater) {
  start();
  const auto tracer = attach({"-e", "libplugin:plugged_in:*", "--wait", "--count"});
  EXPECT_EQ(ask(scratch_.copy(fixture("attaching/libplugin.so"))), "21");
  EXPECT_EQ(detach(*tracer),
            (Counts{{"libplugin:plugged_in:entry", 1}, {"libplugin:plugged_in:return", 1}}));
  EXPECT_EQ(traces_left_in(server_->pid()), "");
}

TEST_F(Attaching, AgainAndAgainLeavesTheSameMappingsAndDescriptors) {
  start();
  ask("work");
  const std::string directory = "/proc/" + server_->pid_text();
  const std::string mappings = read_file(directory + "/maps");
  const auto descriptors = directory_entries(directory + "/fd");
  for (int round = 0; round < 3; ++round) {
    const auto tracer =
        attach({"-e", "busy:work:entry", "--latency", "return", "--count", "--by", "label"});
    ask("work");
    EXPECT_EQ(detach(*tracer).begin()->second, 3U);
  }
  EXPECT_EQ(read_file(directory + "/maps"), mappings);
  EXPECT_EQ(directory_entries(directory + "/fd"), descriptors);
}

TEST_F(Attaching, TheGuardianRestoresTheCodeOfAKilledTracer) {
  start({"threads", "strict"});
  const auto tracer = attach({"-e", "busy::*", "-e", "busy:work", "--count"});
  tracer->signal(SIGKILL);
  EXPECT_TRUE(eventually([&] {
    return read_file("/proc/" + server_->pid_text() + "/maps").find("memfd") == std::string::npos;
  }));
  EXPECT_TRUE(eventually([&] { return traces_left_in(server_->pid()).empty(); }));
  EXPECT_EQ(ask("enabled"), "0");
  ask("progress");
}

TEST_F(Attaching, WithoutTheGuardianPatchesAreHarmlessAndTheNextAttachRemovesThem) {
  start({"threads", "strict"});
  const auto first = attach({"-e", "busy::*", "-e", "libc:malloc:*", "-e", "busy:work", "--count"});
  ::kill(guardian_of(*first), SIGKILL);
  first->signal(SIGKILL);
  first->finish();
  ask("progress");
  EXPECT_THAT(traces_left_in(server_->pid()), HasSubstr("changed: " + program_));

  const auto second = attach(kWorkByLabel + Command{"--where", "label == 'main'"});
  ask("work");
  EXPECT_EQ(detach(*second), (Counts{{"busy:work:entry main", 3}}));
  EXPECT_EQ(traces_left_in(server_->pid()), "");
  EXPECT_EQ(ask("enabled"), "0");
}

TEST_F(Attaching, ASecondTracerIsRefusedAndTheFirstGoesOn) {
  start();
  const auto first = attach(kWorkByLabel);
  const Result second = run(tracer(kWorkByLabel), kAsOwner);
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("another sdt-trace"));
  if (is_root()) {
    EXPECT_THAT(run(tracer(kWorkByLabel + Command{"--engine", "kernel"})).err,
                HasSubstr("the kernel's breakpoints would crash it"));
  }
  ask("work");
  EXPECT_EQ(detach(*first), (Counts{{"busy:work:entry main", 3}}));
}

TEST_F(Attaching, KeepsAwayFromTheKernelsBreakpoints) {
  REQUIRE_ROOT();
  start();
  Child first(tracer(kWorkByLabel + Command{"--engine", "kernel"}));
  first.await_err("with the kernel engine");
  const Result second =
      run(tracer({"-e", "busy:work:", "--count", "--duration", "0.01"}), kAsOwner);
  EXPECT_THAT(second.err, HasSubstr("a breakpoint of another tracer"));
  ask("work");
  EXPECT_EQ(detach(first), (Counts{{"busy:work:entry main", 3}}));
  EXPECT_EQ(traces_left_in(server_->pid()), "");
}

TEST_F(Attaching, AStoppedProcessStaysStopped) {
  start();
  server_->signal(SIGSTOP);
  const auto is_stopped = [&] {
    return read_file("/proc/" + server_->pid_text() + "/status").find("T (stopped)") !=
           std::string::npos;
  };
  ASSERT_TRUE(eventually(is_stopped));
  const auto tracer = attach(kWorkByLabel);
  EXPECT_TRUE(eventually(is_stopped));
  server_->signal(SIGCONT);
  ask("work");
  EXPECT_EQ(detach(*tracer), (Counts{{"busy:work:entry main", 3}}));
}

class OtherLibc : public BusyServer, public testing::WithParamInterface<Command> {
 protected:
  void SetUp() override {
    REQUIRE_PROGRAM(GetParam()[0]);
    output_of(GetParam() + Command{"-O2", "-g", "-D_GNU_SOURCE", "-DWITHOUT_LOADER", "-pthread",
                                   "-I", source_path("include"), "-o", program_,
                                   source_path("fixtures/attaching/busy.c")});
  }

  const Counts expected_ = {
      {"busy:work:entry child", 3}, {"busy:work:entry main", 3}, {"busy:work:entry thread", 3}};
};

INSTANTIATE_TEST_SUITE_P(Each, OtherLibc,
                         testing::Values(Command{"gcc", "-static"}, Command{"gcc", "-static-pie"},
                                         Command{"musl-gcc"}, Command{"musl-gcc", "-static"}));

TEST_P(OtherLibc, IsAttachedTo) {
  start({"threads", "strict"});
  const auto tracer = attach(kWorkByLabel + Command{"--where", "label != 'alarm'"});
  for (const char* request : {"work", "thread", "fork", "progress"}) ask(request);
  EXPECT_EQ(detach(*tracer), expected_);
  EXPECT_EQ(traces_left_in(server_->pid()), "");
}

TEST_P(OtherLibc, RunsAsACommandWithAllItsFunctionsProbed) {
  const std::string answer = scratch_ / "answer";
  Child tracer(Command{tracer_, "--json", "-o", answer, "-e", "a.out::*", "--count", "--and", "-o",
                       answer + "2"} +
                   kWorkByLabel + Command{"--json", "--", program_},
               kAsOwner);
  tracer.send("work thread fork\n");
  const Result result = tracer.finish();
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(counts_in(read_file(answer + "2")), expected_);
  EXPECT_EQ(counts_in(read_file(answer))["busy:main:entry"], 1U);
}

}  // namespace
}  // namespace sdt::test
