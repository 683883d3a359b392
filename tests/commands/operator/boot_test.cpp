// Kernels that are booted to be stricter than usual, in a guest under qemu.
#include <gmock/gmock.h>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr int kNoGuest = 77;

// The script finds the commands in its PATH, and the programs as $0, $1 and so on.
Result run_in_guest(const std::string& boot_parameter, const std::string& script,
                    const Command& programs) {
  Command command{source_path("scripts/vm-run"), "--cpus", "1", "--boot", boot_parameter};
  for (const std::string& path : programs + Command{tool("sdt-trace"), tool("sdt-toggle"),
                                                    build_path("lib/libsdt-agent.so")}) {
    command = command + Command{"--add", path};
  }
  return run(command + Command{"--", "sh", "-c", "PATH=$PATH:'" + tool("") + "'; " + script} +
             programs);
}

TEST(StrictKernel, UnderLockdownAutoFallsBackAndTheKernelEngineNamesIt) {
  const Result result = run_in_guest("lockdown=confidentiality", R"(
      sdt-trace -e trouble:say -- "$0" say first; echo "auto gave $?"
      sdt-trace --engine kernel -e trouble:say -- "$0" say second; echo "kernel gave $?")",
                                     {fixture("troubles/troubles")});
  if (result.status == kNoGuest) GTEST_SKIP() << result.err;
  EXPECT_THAT(result.out, ContainsRegex("falling back[^\n]*lockdown.*text=\"first\".*auto gave 0\n"
                                        "[^\n]*lockdown.*kernel gave 1"));
  EXPECT_THAT(result.out, testing::Not(HasSubstr("second")));
}

TEST(StrictKernel, WithoutForcedWritesOnlyTogglingASwitchFailsAndItNamesTheSetting) {
  const Result result =
      run_in_guest("proc_mem.force_override=never", R"(
      for engine in inprocess kernel; do
        sdt-trace --engine $engine -e trouble:say -- "$0" say $engine
      done
      mkfifo /tmp/in /tmp/out
      "$1" </tmp/in >/tmp/out &
      exec 3>/tmp/in 4</tmp/out
      ask() { echo "$1" >&3; read -r answer <&4; echo "$1: $answer"; }
      ask 'on shop:debug'
      sdt-toggle -p $! -e shop:audit on; echo "toggle gave $?"
      ask show)",
                   {fixture("troubles/troubles"), fixture("switches/switch_host_static")});
  if (result.status == kNoGuest) GTEST_SKIP() << result.err;
  EXPECT_THAT(result.out, HasSubstr("text=\"inprocess\""));
  EXPECT_THAT(result.out, HasSubstr("text=\"kernel\""));
  EXPECT_THAT(result.out, ContainsRegex("proc_mem.force_override.*toggle gave 1"));
  EXPECT_THAT(result.out, HasSubstr("show: audit=0 debug=1"));
}

}  // namespace
}  // namespace sdt::test
