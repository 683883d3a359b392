// Flipping the switches of another process.
#include <gmock/gmock.h>

#include "base/files.h"
#include "elf/switches.h"
#include "process/switches.h"
#include "runtime/ask.h"
#include "support/environment.h"
#include "support/run.h"

namespace sdt::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Command toggling(const Child& target, const std::string& pattern, const std::string& action) {
  return {tool("sdt-toggle"), "-p", target.pid_text(), "-e", pattern, action};
}

TEST(SwitchToggle, FlipsNopsAndFlagsInProgramsAndLibraries) {
  for (const std::string name : {"switch_host", "switch_host_flags"}) {
    Child host({fixture("switches/" + name)});
    ask(host, "open " + fixture("switches/libswitch_plugin.so"));
    output_of(toggling(host, "shop:audit", "on"));
    output_of(toggling(host, "plugin:*", "on"));
    EXPECT_EQ(ask(host, "show"), "audit=1 debug=0 plugin=01") << name;

    ask(host, "on shop:debug");
    output_of(toggling(host, "shop:audit", "off"));
    const std::string status = output_of(toggling(host, "shop:*", "status"));
    EXPECT_THAT(status, ContainsRegex("shop:audit +switch +off")) << name;
    EXPECT_THAT(status, ContainsRegex("shop:debug +switch +on")) << name;
    EXPECT_EQ(ask(host, "show"), "audit=0 debug=1 plugin=01") << name;
  }
}

class SwitchUnderBreakpoint : public testing::Test {
 protected:
  void SetUp() override {
    ask(host_, "show");
    const Module program = read_modules(Pid{host_.pid()}).modules.front();
    for (const Site& site : read_switches(*program.file).sites) {
      if (site.name == "debug") address_ = site.address + program.bias.value_or(LoadBias{});
    }
  }
  void overwrite(std::size_t offset, std::string_view bytes) {
    ProcessMemory(Pid{host_.pid()}, ProcessMemory::Access::read_write)
        .write(address_ + offset, as_bytes(bytes));
  }

  Child host_{{fixture("switches/switch_host")}};
  RuntimeAddr address_{};
};

TEST_F(SwitchUnderBreakpoint, IsLeftAlone) {
  overwrite(0, "\xcc");
  EXPECT_EQ(ask(host_, "on shop:debug"), std::to_string(-EBUSY));
  EXPECT_THAT(run(toggling(host_, "shop:debug", "on")).err, HasSubstr("breakpoint"));
  overwrite(0, "\x66");
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=0");
}

TEST_F(SwitchUnderBreakpoint, GetsItsJumpBackAfterTheKernelHasUsedThoseBytes) {
  overwrite(5, "\xe8\x11\x22\x33\x44");
  output_of(toggling(host_, "shop:debug", "on"));
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=1");
  ask(host_, "off shop:debug");
  overwrite(5, "\xe8\x11\x22\x33\x44");
  ask(host_, "on shop:debug");
  EXPECT_EQ(ask(host_, "show"), "audit=0 debug=1");
}

// The flips go through the code of sdt-toggle, without starting that command each time.
TEST(SwitchToggle, FourThreadsSurviveAHundredThousandFlipsFromOutside) {
  Child target({fixture("switches/switch_flips_outside")});
  const std::string ready = target.read_line();
  ASSERT_THAT(read_file("/proc/" + target.pid_text() + "/maps"), testing::Not(HasSubstr("libsdt")));
  const Pid pid{target.pid()};
  const Module program = read_modules(pid).modules.front();
  const std::vector<Site> sites = read_switches(*program.file).sites;
  ASSERT_GE(sites.size(), 2);
  const ProcessMemory memory(pid, ProcessMemory::Access::read_write);
  for (int flip = 1; flip <= 100000; ++flip) {
    for (const Site& site : sites) set_switch(memory, program, site, flip % 2 == 1);
  }
  output_of(toggling(target, "race:step", "on"));
  target.await_out("all saw on");
  output_of(toggling(target, "race:step", "off"));
  EXPECT_THAT(target.finish().out, testing::EndsWith("wrong=0 on=0\n"));
  if (ready != "ready mdwe=1") GTEST_SKIP() << "MDWE needs Linux 6.3";
}

}  // namespace
}  // namespace sdt::test
