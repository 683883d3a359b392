// The agent takes little of a program's address space, and keeps within the program's limits.
#include <csignal>

#include "agent_fixture.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

class Limits : public AgentFixture {
 protected:
  // Records a million hits while the tracer is stopped, and then counts them.
  Result burst(const Command& words) const {
    Child tracer(
        tracing({"-e", "house:burst", "--record", recording_}, Command{house_, "burst"} + words),
        kAsNobody);
    tracer.await_out("ready");
    tracer.signal(SIGSTOP);
    tracer.send("\n");
    tracer.await_out("allocated");
    tracer.signal(SIGCONT);
    Result recorded = tracer.finish();
    run({tracer_, "--from", recording_, "--count", "--json", "-o", scratch_ / engine_});
    return recorded;
  }

  std::string recording_ = scratch_ / "burst.sdt";
  std::string house_ = copy("agent/agent_household");
  const Command events_{"-e", "house:tick"};
  const Command count_{"--count", "-e", "house:tick"};
};

TEST_F(Limits, TakesAFewMegabytesOfAddressSpace) {
  const long untraced = std::stol(output_of({house_, "size"}));
  EXPECT_LT(std::stol(trace(count_, {house_, "size"}).out) - untraced, 2200);
  EXPECT_LT(std::stol(trace(events_, {house_, "size"}).out) - untraced, 4500);
}

TEST_F(Limits, MlockallLocksNoMoreThanThat) {
  const Result result = trace(events_, {house_, "locked"});
  ASSERT_THAT(result, IsQuiet());
  EXPECT_LT(std::stol(result.out), 8000);
  EXPECT_EQ(answer("event").size(), 1000);
}

TEST_F(Limits, AProgramAndItsChildrenRunUnderALimitThatItSets) {
  for (const Command& flags : {count_, events_}) {
    const Result result = trace(flags, {house_, "thrifty"});
    EXPECT_THAT(result, IsQuiet());
    EXPECT_EQ(result.out, "allocated\n");
    EXPECT_EQ(total_count() + answer("event").size(), 6);
  }
}

TEST_F(Limits, TheTracerFitsAnAddressSpaceLimitThatItInherits) {
  REQUIRE_PROGRAM("prlimit");
  EXPECT_THAT(
      run(Command{"prlimit", "--as=300000000"} + tracing(events_, {house_, "once"}), kAsNobody),
      IsQuiet());
  EXPECT_EQ(answer("event").size(), 1);
}

TEST_F(Limits, TheBuffersGrowForABurst) {
  EXPECT_THAT(burst({}), IsQuiet());
  EXPECT_EQ(total_count(), 1000000);
}

TEST_F(Limits, UnderALimitABurstLosesHitsAndLeavesTheProgramItsMemory) {
  EXPECT_THAT(burst({"limited"}).err, HasSubstr("could not map more of its buffers"));
  EXPECT_GT(total_count(), 50000);
  EXPECT_EQ(total_count() + lost("buffer_full"), 1000000);
}

TEST_F(Limits, NamesAChildWithNoRoomForTheAgent) {
  const long untraced = std::stol(output_of({house_, "size"}));
  const Result result = trace(count_, {house_, "cramped", std::to_string(untraced + 300)});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(
      result.err,
      HasSubstr("the child agent_household is not traced: the agent cannot map its shared"));
}

TEST_F(Limits, TheAgentsSocketIsNeverAClosedStandardDescriptor) {
  EXPECT_THAT(trace({"--wait", "--count", "-e", "plugin:start"},
                    {house_, "closed-output", copy("inprocess/libinprocess_plugin.so")}),
              IsQuiet());
  EXPECT_EQ(total_count(), 20);
}

TEST_F(Limits, AFourthHitInsideThreeOthersIsLostWithAWarning) {
  EXPECT_THAT(trace({"-e", "house:knock"}, {house_, "nested"}).err,
              HasSubstr("where signal handlers interrupt"));
  EXPECT_EQ(values_of("text"), R"(["door","door","door"])");
  EXPECT_EQ(lost("buffer_full"), 1);
}

TEST_F(Limits, ThreadsWithoutARingHaveAReasonOfTheirOwn) {
  trace(count_ + Command{"--by", "self", "--string-size", "65536"}, {house_, "crowd"});
  EXPECT_EQ(total_count(), 1024);
  EXPECT_EQ(lost("threads_full"), 1100 - 1024);
  EXPECT_EQ(lost("buffer_full"), 0);
}

}  // namespace
}  // namespace sdt::test
