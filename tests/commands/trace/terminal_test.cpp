// What becomes of a command at Ctrl-C, at Ctrl-Z, and when the run ends before it does.
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "commands/trace/traced_shop.h"
#include "support/terminal.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string copy_tenant(const Scratch& scratch) {
  return scratch.copy(fixture("questions/tenant"));
}

TEST_P(Questions, ACommandThatCtrlCKillsGivesItsStatus) {
  const Terminal terminal;
  Child child(terminal.controlling(on_shop({"--count"}, "lines")));
  child.send("one\n");
  child.await_err("served one");
  terminal.type_ctrl_c();
  child.await_out("1  shop:request");
  EXPECT_EQ(child.finish().status, 128 + SIGINT);
}

TEST_P(Questions, AfterCtrlCACommandShutsDownInItsOwnTime) {
  const Terminal terminal;
  Child child(terminal.controlling(tracer({"--count", "--", copy_tenant(scratch_)})));
  child.await_err("served nothing");
  terminal.type_ctrl_c();
  child.await_err("waiting for the command");
  EXPECT_THAT(child.out(), HasSubstr("1  tenant:line"));
  child.send("last\nquit\n");
  const Result result = child.finish();
  EXPECT_EQ(result.status, 7) << result;
  EXPECT_THAT(result.err, HasSubstr("served last"));
  EXPECT_THAT(result.err, Not(HasSubstr("got SIGTERM")));
}

TEST_P(Questions, ASecondCtrlCEndsACommandThatGoesOn) {
  const Terminal terminal;
  Child child(terminal.controlling(tracer({"--count", "--", copy_tenant(scratch_)})));
  child.await_err("served nothing");
  terminal.type_ctrl_c();
  child.await_err("waiting for the command");
  terminal.type_ctrl_c();
  child.await_err("got SIGTERM");
  EXPECT_EQ(child.finish().status, 0);
}

TEST_P(Questions, EndingAScriptEndsWhatItRuns) {
  Child child(tracer({"--wait", "--count", "--", "sh", "-c", copy_tenant(scratch_) + "; exit 3"}));
  child.await_err("served nothing");
  child.signal(SIGTERM);
  EXPECT_TRUE(eventually([&] { return child.err().find("got SIGTERM") != std::string::npos; }));
  EXPECT_THAT(child.finish().out, HasSubstr("1  tenant:line"));
}

TEST_P(Questions, ACommandThatHandlesCtrlZGoesOnAfterFg) {
  const Command own_group = {
      "/usr/bin/python3", "-Sc",
      "import os, sys; os.setpgid(0, 0); os.execvp(sys.argv[1], sys.argv[1:])"};
  REQUIRE_PROGRAM("/usr/bin/python3");
  Child child(own_group + tracer({"--count", "--", copy_tenant(scratch_)}));
  child.await_err("served nothing");
  const auto state_is = [](const std::string& pid, const std::string& states) {
    const std::string stat = read_file("/proc/" + pid + "/stat");
    return states.find(stat.at(stat.rfind(')') + 2)) != std::string::npos;
  };
  const std::string own = child.pid_text();
  const std::string tenant = std::to_string(std::stoi(child.out()));
  ::kill(-child.pid(), SIGTSTP);
  EXPECT_TRUE(eventually([&] { return child.err().find("suspending") != std::string::npos; }));
  EXPECT_TRUE(eventually([&] { return state_is(own, "T") && state_is(tenant, "tT"); }));
  ::kill(-child.pid(), SIGCONT);
  child.send("more\n");
  child.await_err("served more");
  EXPECT_THAT(child.finish().out, HasSubstr("2  tenant:line"));
}

}  // namespace
}  // namespace sdt::test
