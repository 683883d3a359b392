// Each process of the command is traced under its own pid, or named as untraced.
#include <set>

#include "agent_fixture.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

class Children : public AgentFixture {
 protected:
  std::string house_ = copy("agent/agent_household");
  const Command count_{"--count", "-e", "house:tick"};
};

TEST_F(Children, ThoseThatShareMemoryHaveTheirOwnPidsAndRings) {
  EXPECT_THAT(trace(count_ + Command{"--by", "pid,tid,self"}, {house_, "sharers"}), IsQuiet());
  std::multiset<int> counts;
  for (const Json& row : answer("count")) {
    EXPECT_EQ(row["by"]["pid"], row["by"]["self"]);
    EXPECT_EQ(row["by"]["tid"], row["by"]["self"]);
    counts.insert(row["count"].get<int>());
  }
  EXPECT_EQ(counts, (std::multiset{10, 100, 50000, 60000, 70003}));

  EXPECT_THAT(trace(count_, {house_, "sharers"}), IsQuiet());
  EXPECT_EQ(total_count(), 180113);
}

TEST_F(Children, TheyDoNotEndTheirParentsOpenStarts) {
  EXPECT_THAT(
      trace({"--events", "-e", "house:begin", "--latency", "house:end"}, {house_, "sharers"}),
      IsQuiet());
  EXPECT_EQ(answer("event").size(), 1);
}

TEST_F(Children, AnUntracedOneIsNamedHoweverShortItsLife) {
  EXPECT_THAT(trace(count_, {house_, "spawn-bare", house_, "once"}).err,
              HasSubstr("the child agent_household is not traced: its environment lacks"));
  EXPECT_THAT(trace(count_, {house_, "spawn", copy("inprocess/inprocess_static")}).err,
              HasSubstr("the child inprocess_static is not traced: it is a static program"));
}

TEST_F(Children, TheGuardianOfAStaticCommandIsNoneOfThem) {
  EXPECT_THAT(trace({"--count", "-e", "*:*"}, {copy("inprocess/inprocess_static")}), IsQuiet());
}

TEST_F(Children, OneInAnotherNetworkNamespaceIsNamed) {
  REQUIRE_ROOT();
  const Result result =
      run(tracing(count_ + Command{"--wait"}, {"unshare", "--net", house_, "once"}));
  EXPECT_THAT(result.err, HasSubstr("agent_household is not traced: it is in another network"));
}

TEST_F(Children, TracedOnesAndFailedExecsRaiseNoAlarm) {
  EXPECT_THAT(trace(count_, {house_, "bad-execs"}), IsQuiet());
  EXPECT_EQ(total_count(), 1);
  const std::string script = "for i in $(seq 300); do " + house_ + " once; done";
  EXPECT_THAT(trace(count_ + Command{"--wait"}, {"sh", "-c", script}), IsQuiet());
  EXPECT_EQ(total_count(), 300);
  EXPECT_THAT(trace({"--wait", "-e", "nothing:*"}, {house_, "spawn", house_, "once"}).err,
              testing::Not(HasSubstr("static")));
}

TEST_F(Children, ADaemonThatOutlivesTheCommandIsMentioned) {
  Child tracer(tracing(count_, {house_, "daemon"}), kAsNobody);
  tracer.await_err("the target has ended and left 1 process running; to go on, use -p " +
                   tracer.read_line());
  EXPECT_EQ(tracer.finish().status, 0);
}

TEST_F(Children, TheCommandMayRunAsAnotherUser) {
  REQUIRE_ROOT();
  const Command command =
      tracing(count_ + Command{"--user", "nobody"}, {house_, "spawn", house_, "once"});
  EXPECT_THAT(run(command), IsQuiet());
  EXPECT_EQ(total_count(), 1);
  output_of({"chmod", "700", scratch_ / "lib"});
  EXPECT_THAT(run(command).err, HasSubstr("the user of --user cannot load"));
}

TEST_F(Children, ALibraryThatAsksToRunFirstLosesNoHit) {
  ASSERT_FALSE(copy("agent/libagent_first.so").empty());
  EXPECT_THAT(trace({"--count", "-e", "early:*"}, {copy("agent/agent_second")}), IsQuiet());
  EXPECT_EQ(total_count(), 2);
  // This program's own copy of _r_debug hides the libraries until it has been relocated.
  EXPECT_THAT(trace({"--count", "-e", "early:*"}, {copy("agent/agent_copier")}).err,
              HasSubstr("-z initfirst ran before the agent"));
}

}  // namespace
}  // namespace sdt::test
