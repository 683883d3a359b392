// Programs that read code survive our breakpoints. A death here concerns every run on the machine
// that has probes for all processes, so these tests run alone.
#include <csignal>

#include "source/kernel/tracing.h"

namespace sdt::test {
namespace {

constexpr const char* kMoved = "has moved or copied code of ";

class KernelHarm : public KernelTest {
 protected:
  [[nodiscard]] std::string copy_mover() const { return copy("kernel/mover"); }
};

TEST_P(EachWay, ACommandThatMovesItsCodeLives) {
  for (const char* name : {"kernel/mover", "kernel/mover-fixed"}) {
    const std::string mover = copy(name);
    const Result result = trace({"--", mover, "step:1", "move", "race", "step:2", "rare"});
    EXPECT_EQ(result.out, "step 1\nstep 2\nrare\n");
    EXPECT_EQ(events(), Texts{"mover:step 1"});
    EXPECT_TRUE(contains(result.err, kMoved + mover)) << result;
  }
}

TEST_F(KernelHarm, ACommandThatCopiesAFunctionLives) {
  const Result result = trace({"-e", "a.out:leaf:*", "--", copy_mover(), "copy"});
  EXPECT_EQ(result.out, "leaf 47\n");
  EXPECT_TRUE(contains(result.err, kMoved)) << result;
}

TEST_F(KernelHarm, AProgramsOwnBreakpointIsItsOwnAffair) {
  const Result result =
      run(tracer({"--", copy_mover(), "step:1", "trap"}), {.directory = scratch_.path()});
  EXPECT_EQ(result.status, 128 + SIGTRAP);
  EXPECT_FALSE(contains(result.err, "moved code") || contains(result.err, kMoved)) << result;
}

// The kernel's emulation of a call can kill a process that has a shadow stack.
TEST(EntryProbes, NeverMoveOntoACall) {
  const auto address_of = [](const std::string& probe) {
    std::string listing = output_of({tool("sdt-list"), "-e", probe, fixture("kernel/mover")});
    std::erase(listing, ' ');
    return std::stoul(member(listing, "offset"), nullptr, 16);
  };
  EXPECT_EQ(address_of(":starts_with_push:entry") - address_of(":starts_with_push:0"), 4U);
  EXPECT_EQ(address_of(":starts_with_call:entry"), address_of(":starts_with_call:0"));
}

TEST_F(KernelHarm, NoCopyOfABreakpointOutlivesTheRun) {
  Child target({copy_mover(), "wait", "move", "wait", "rare"});
  target.read_line();
  const auto tracer = start_tracer({"-p", target.pid_text()});
  ask(target, "");
  EXPECT_TRUE(contains(interrupt(*tracer), kMoved));
  EXPECT_EQ(ask(target, ""), "rare");
}

TEST_F(KernelHarm, AFilesNewProcessIsRepairedBeforeItsFirstHit) {
  const std::string mover = copy_mover();
  const auto tracer = start_tracer({mover});
  Child target({mover, "move", "wait", "rare"});
  target.read_line();
  tracer->await_err(kMoved + mover);
  EXPECT_EQ(ask(target, ""), "rare");
  interrupt(*tracer);
}

TEST_P(EachWay, TheFirstDeathEndsTheRunOnAFile) {
  const std::string mover = copy("kernel/mover");
  Child victim({mover, "wait", "move", "step:1"}, {.directory = scratch_.path()});
  victim.read_line();
  const auto tracer = start_tracer({mover});
  ASSERT_EQ(victim.finish().status, 128 + SIGTRAP);
  const Result result = tracer->finish();
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(contains(result.err,
                       "process " + victim.pid_text() + " (mover) got SIGTRAP from our breakpoint"))
      << result;
  EXPECT_EQ(run({mover, "move", "step:1"}).status, 0);
}

TEST_P(EachWay, ValgrindInACommand) {
  REQUIRE_PROGRAM("valgrind");
  const Result result =
      trace({"--wait", "-e", "mover:step", "--", "sh", "-c",
             "$0 step:1; valgrind -q --tool=none $0 step:2; $0 step:3", copy("kernel/mover")});
  EXPECT_EQ(result.out, "step 1\nstep 2\nstep 3\n");
  EXPECT_EQ(events(), (Texts{"mover:step 1", "mover:step 3"}));
  EXPECT_TRUE(contains(result.err, "what runs under valgrind")) << result;
}

TEST_P(EachWay, QemuAfterAnExec) {
  REQUIRE_PROGRAM("qemu-x86_64");
  const Result result = trace({"--wait", "-e", "mover:step", "-e", "libc:puts:entry", "--", "sh",
                               "-c", "exec qemu-x86_64 $0 step:1 rare", copy("kernel/mover")});
  EXPECT_EQ(result.out, "step 1\nrare\n");
  EXPECT_TRUE(contains(result.err, "what runs under qemu-user")) << result;
}

TEST_F(KernelHarm, WhatRunsUnderATranslatorIsRefused) {
  REQUIRE_PROGRAM("qemu-x86_64");
  const std::string mover = copy_mover();
  Child target({"qemu-x86_64", mover, "wait", "step:1"});
  target.read_line();
  for (const Command& flags :
       {Command{"-p", target.pid_text()}, Command{mover}, Command{"--", "qemu-x86_64", mover}}) {
    const Result result = run(tracer(Command{"-e", "mover:step"} + flags));
    EXPECT_EQ(result.status, 1);
    EXPECT_TRUE(contains(result.err, "qemu-user") && contains(result.err, "would die")) << result;
  }
  EXPECT_EQ(ask(target, ""), "step 1");
}

TEST_F(KernelHarm, AFileIsLetGoWhenATranslatorLoadsIt) {
  REQUIRE_PROGRAM("qemu-x86_64");
  const std::string mover = copy_mover();
  const auto tracer = start_tracer({"-e", "mover:rare", mover});
  Child stranger({"qemu-x86_64", mover, "wait", "rare"});
  stranger.read_line();
  const Result result = tracer->finish();
  EXPECT_TRUE(contains(result.err, "runs it under qemu-user")) << result;
  EXPECT_EQ(ask(stranger, ""), "rare");
}

TEST_F(KernelHarm, ADeathUnderATranslatorIsNamed) {
  const std::string mover = copy_mover();
  const Result unknown = run(tracer({"-e", "a.out:leaf:entry", "--", mover, "inspect"}),
                             {.directory = scratch_.path()});
  EXPECT_EQ(unknown.status, 128 + SIGTRAP);
  EXPECT_TRUE(contains(unknown.err, "(mover) ended itself with SIGTRAP")) << unknown;

  // Through the link only its thread has a translator's name, so nothing is seen before the death.
  const std::string disguised = scratch_ / "qemu-x86_64";
  ASSERT_EQ(::symlink(mover.c_str(), disguised.c_str()), 0);
  const auto tracer = start_tracer({"-e", "a.out:leaf:entry", mover});
  run({disguised, "inspect"}, {.directory = scratch_.path()});
  EXPECT_TRUE(contains(tracer->finish().err, "died of SIGTRAP, as qemu-user took"));
  EXPECT_EQ(run({disguised, "inspect"}).status, 0);
}

}  // namespace
}  // namespace sdt::test
