// Flipping switches from inside a program, and at its start.
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "runtime/ask.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

std::string plugin_path() { return fixture("switches/libswitch_plugin.so"); }

class SwitchSet : public testing::TestWithParam<const char*> {
 protected:
  Child host_{{fixture(std::string("switches/") + GetParam())}};
};

TEST_P(SwitchSet, FlipsWhatThePatternMatches) {
  const struct {
    const char* command;
    const char* matched;
    const char* state;
  } steps[] = {{"on shop:nothing", "0", "audit=0 debug=0"},
               {"on sho", "0", "audit=0 debug=0"},
               {"on shop:debug", "1", "audit=0 debug=1"},
               {"on shop:debug", "1", "audit=0 debug=1"},
               {"off *:de?ug", "1", "audit=0 debug=0"},
               {"on shop", "3", "audit=1 debug=1"},
               {"off x:y, shop:a*t", "2", "audit=0 debug=1"},
               {"off *", "3", "audit=0 debug=0"},
               {"on", "-22", "audit=0 debug=0"}};
  for (const auto& step : steps) {
    EXPECT_EQ(ask(host_, step.command), step.matched) << step.command;
    EXPECT_EQ(ask(host_, "show"), step.state) << step.command;
  }
}

TEST_P(SwitchSet, HoldsForLibrariesOpenedLaterFromTheirFirstConstructor) {
  EXPECT_EQ(ask(host_, "on plugin:*"), "0");
  ASSERT_EQ(ask(host_, "open " + plugin_path()), "0");
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=0 plugin=11");
  EXPECT_EQ(ask(host_, "off *:work"), "2");
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=0 plugin=10");
  ask(host_, "close");
  ask(host_, "open " + plugin_path());
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=0 plugin=00") << "the latest call wins";
  ask(host_, "close");
  EXPECT_EQ(ask(host_, "on plugin:*"), "0");
  ask(host_, "open " + plugin_path());
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=0 plugin=11") << "a repeated pattern is the latest";
}

TEST_P(SwitchSet, AChildFlipsOnlyItsOwn) {
  EXPECT_EQ(ask(host_, "fork shop:audit"), "1");
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=0");
}

TEST_P(SwitchSet, NeverWritesToAFileThatTookItsDescriptor) {
  const Scratch scratch;
  ASSERT_EQ(ask(host_, "reuse " + scratch / "data"), "0");
  ask(host_, "on shop:debug");
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=1");
  struct stat status {};
  ASSERT_EQ(::stat((scratch / "data").c_str(), &status), 0);
  EXPECT_EQ(status.st_size, 0);
}

TEST_P(SwitchSet, LeavesAChildOfARawCloneNoWayToWriteToItsParent) {
  EXPECT_EQ(ask(host_, "clone"), "0");
  EXPECT_EQ(ask(host_, "on shop:debug"), "1");
  EXPECT_EQ(ask(host_, "clone"), "0");
}

INSTANTIATE_TEST_SUITE_P(Runtimes, SwitchSet,
                         testing::Values("switch_host", "switch_host_static", "switch_host_flags"),
                         [](const auto& host) { return std::string(host.param); });

TEST(HardenedSwitchSet, WorksNonDumpableAndUnderMdwe) {
  const Scratch scratch;
  Child host({scratch.copy(fixture("switches/switch_host_static"))}, {.unprivileged = true});
  ASSERT_EQ(ask(host, "hide"), "0");
  EXPECT_EQ(ask(host, "fork shop:audit"), "1") << "the child falls back to mprotect";
  if (ask(host, "mdwe") != "0") GTEST_SKIP() << "needs Linux 6.3";
  EXPECT_EQ(ask(host, "on shop:debug"), "1");
  EXPECT_EQ(ask(host, "show"), "audit=0 debug=1");
  EXPECT_EQ(ask(host, "on shop:audit"), "2");
  EXPECT_EQ(ask(host, "off shop:debug"), "1");
  EXPECT_EQ(ask(host, "show"), "audit=1 debug=0") << "a copy of the page keeps its other switches";
  ask(host, "no-files");
  EXPECT_EQ(ask(host, "on shop:debug"), "-13") << "no way is left, and it says so";
}

TEST(HardenedSwitchSet, FourThreadsSurviveAHundredThousandFlips) {
  const Result result = run({fixture("switches/switch_flips_inside")});
  EXPECT_TRUE(result.out.ends_with("wrong=0 on=0\n")) << result;
  if (result.out.find("mdwe=1") == std::string::npos) GTEST_SKIP() << "MDWE needs Linux 6.3";
}

TEST(SwitchesAtStart, NeedNoLibrary) {
  const struct {
    const char* patterns;
    const char* out;
    const char* err;
  } cases[] = {{"", "left=0 right=0 evaluated=0\n", ""},
               {",,", "left=0 right=0 evaluated=0\n", ""},
               {"\tc:right\r\n", "left=0 right=1 evaluated=0\n", ""},
               {"c:left, linux:gc-start,", "left=1 right=0 evaluated=1\n", "evaluated 1\n"},
               {"*", "left=1 right=1 evaluated=1\n", "evaluated 1\nno arguments\n"}};
  for (const auto& c : cases) {
    const Result result =
        run({fixture("switches/switch_plain")}, {.env = {std::string("SDT_ON=") + c.patterns}});
    EXPECT_EQ(result.out, c.out) << c.patterns;
    EXPECT_EQ(result.err, c.err) << c.patterns;
  }
}

TEST(SwitchesAtStart, ReachLaterLibrariesUnlessACallSaysOtherwise) {
  Child host({fixture("switches/switch_host")}, {.env = {"SDT_ON=plugin:work,shop:debug"}});
  ask(host, "open " + plugin_path());
  EXPECT_EQ(ask(host, "show"), "audit=0 debug=1 plugin=11");
  ask(host, "close");
  ask(host, "off plugin");
  ask(host, "open " + plugin_path());
  EXPECT_EQ(ask(host, "show"), "audit=0 debug=1 plugin=00");
}

TEST(SwitchesAtStart, AreIgnoredInASetuidProgram) {
  REQUIRE_ROOT();
  const Scratch scratch;
  const std::string program = scratch.copy(fixture("switches/switch_plain"));
  struct statvfs mount {};
  ASSERT_EQ(::statvfs(program.c_str(), &mount), 0);
  if (mount.f_flag & ST_NOSUID) GTEST_SKIP() << "needs a temporary directory without nosuid";
  const RunOptions options{.env = {"SDT_ON=c:left"}, .unprivileged = true};
  EXPECT_EQ(output_of({program}, options), "left=1 right=0 evaluated=0\n");
  ASSERT_EQ(::chmod(program.c_str(), 04755), 0);
  EXPECT_EQ(output_of({program}, options), "left=0 right=0 evaluated=0\n");
}

}  // namespace
}  // namespace sdt::test
