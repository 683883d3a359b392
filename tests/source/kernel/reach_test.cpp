// Whom the probes reach besides the target, and what is said of it.
#include "source/kernel/tracing.h"

namespace sdt::test {
namespace {

using KernelReach = KernelTest;

std::string wide_warning(const std::string& file) {
  return "every process on this machine that maps " + file;
}

TEST_P(EachWay, OurLauncherIsNotTheCommand) {
  trace({"-e", "libc:execve:entry", "-e", "libc:read:return", "-e", "kin:hit", "--", copy_kin(),
         "hit:1"});
  EXPECT_EQ(events(), Texts{"kin:hit 1"});
}

TEST_F(KernelReach, NorIsItWithoutASupervisor) {
  REQUIRE_PROGRAM("strace");
  // LeakSanitizer cannot work in a process that is being ptraced.
  const Result result =
      run(Command{"strace", "-f", "-o", scratch_ / "calls", "-e", "trace=none"} +
              tracer({"-e", "libc:execve:entry", "-e", "kin:hit", "--", copy_kin(), "hit:1"}),
          {.env = {"LSAN_OPTIONS=detect_leaks=0"}});
  EXPECT_EQ(events(), Texts{"kin:hit 1"}) << result;
}

TEST_P(EachWay, AProcessWithChildrenLeavesOthersUntouchedUntilItForks) {
  const std::string kin = copy_kin();
  Child target({kin, "worker", "serve"});
  Child stranger({kin, "serve"});
  target.read_line();
  stranger.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", "-p", target.pid_text()});
  ask(target, "hit:1");
  EXPECT_FALSE(has_breakpoints(stranger.pid()));
  EXPECT_FALSE(contains(tracer->err(), "warning"));

  ask(target, "fork:2");
  EXPECT_TRUE(has_breakpoints(stranger.pid()));
  tracer->await_err(wide_warning(kin));
  ask(target, "hit:3");
  interrupt(*tracer);
  EXPECT_EQ(events(), (Texts{"kin:hit 1", "kin:hit 2", "kin:hit 3"}));
}

TEST_F(KernelReach, AFamilyTooLargeForProbesOfItsOwnIsWarnedOf) {
  const std::string kin = copy_kin();
  Child target(Command{kin} + Command(64, "worker") + Command{"serve"});
  target.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", "-p", target.pid_text()});
  ask(target, "hit:1");
  EXPECT_TRUE(contains(interrupt(*tracer), wide_warning(kin)));
  EXPECT_EQ(events(), Texts{"kin:hit 1"});
}

TEST_F(KernelReach, ACommandWhoseProbesBecomeWideIsWarnedOfAndAFileIsNot) {
  way_ = "perf";
  const std::string kin = copy_kin();
  EXPECT_TRUE(contains(trace({"-e", "kin:hit", "--", kin, "fork:1"}).err, wide_warning(kin)));
  EXPECT_FALSE(contains(interrupt(*start_tracer({"-e", "kin:hit", kin})), "warning"));
}

TEST_F(KernelReach, AutoFallsBackWhenTheKernelFailsIt) {
  REQUIRE_PROGRAM("unshare");
  const std::string garbage = scratch_.write("types", std::string(4096, 'x'));
  const auto trace_with = [&](const std::string& engine) {
    return run({"unshare", "-m", "sh", "-c",
                R"(mount --bind $0 /sys/kernel/btf/vmlinux && exec "$@")", garbage,
                tool("sdt-trace"), "--engine", engine, "--json", "-o", scratch_ / "out.json", "-e",
                "kin:hit", "--", copy_kin(), "hit:1"});
  };
  const Result automatic = trace_with("auto");
  EXPECT_EQ(automatic.status, 0);
  EXPECT_EQ(events(), Texts{"kin:hit 1"}) << automatic;
  EXPECT_EQ(lines(automatic.out).size(), 1U) << "the command ran once";
  EXPECT_TRUE(contains(automatic.err, "falling back") && contains(automatic.err, "cannot parse"))
      << automatic;
  const Result forced = trace_with("kernel");
  EXPECT_EQ(forced.status, 1);
  EXPECT_EQ(forced.out, "");
}

}  // namespace
}  // namespace sdt::test
