#include "commands/markers/attaching.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

Result toggle(const Child& process, const Command& arguments) {
  return run(Command{tool("sdt-toggle"), "-p", process.pid_text()} + arguments);
}

// As the program itself sees it.
std::string semaphore_seen_by(Child& process) {
  process.send("\n");
  const std::string line = process.read_line();
  return line.substr(line.rfind(' ') + 1);
}

class ToggleLayout : public testing::TestWithParam<const char*> {};

TEST_P(ToggleLayout, GoesOnAndOffWithoutRoot) {
  const std::string scope = try_read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0");
  const bool may_drop_root = scope.starts_with('0');
  if (!may_drop_root) REQUIRE_ROOT();
  const Scratch scratch;
  Child process({scratch.copy(marker_fixture(std::string("gated-") + GetParam()))},
                {.unprivileged = may_drop_root});
  process.read_line();
  const Command command = {scratch.copy_tool("sdt-toggle"), "-p", process.pid_text(), "-e",
                           "valve:flow"};
  const std::pair<const char*, const char*> steps[] = {
      {"on", "16384"}, {"on", "16384"}, {"off", "0"}, {"off", "0"}};
  for (const auto& [action, seen] : steps) {
    output_of(command + Command{action}, {.unprivileged = may_drop_root});
    EXPECT_EQ(semaphore_seen_by(process), seen);
  }
}

INSTANTIATE_TEST_SUITE_P(, ToggleLayout,
                         testing::Values("bfd", "gold", "lld", "mold", "static", "bss"),
                         [](const auto& each) { return each.param; });

using Toggle = Attach;

TEST_F(Toggle, LeavesTheKernelsCountAlone) {
  const std::string program = copy("gated-bfd");
  Child process({program});
  process.read_line();
  record({program});
  toggle(process, {"-e", "valve:*", "on"});
  EXPECT_EQ(semaphore_seen_by(process), "16385");
  EXPECT_THAT(toggle(process, {"status"}).out,
              testing::ContainsRegex(R"(valve:flow +marker +on +sdt-toggle, tracers \(1\))"));
  EXPECT_THAT(toggle(process, {"-e", "valve:*", "off"}).err,
              HasSubstr("stays on while another tracer listens"));
  EXPECT_EQ(semaphore_seen_by(process), "1");
  trace_->set_enabled(group_, false);
  EXPECT_EQ(semaphore_seen_by(process), "0");
}

TEST_F(Toggle, ReachesEveryCopyOfALibrary) {
  const std::string plugin = copy("plugin.so");
  Child host(
      {marker_fixture("plugin-host"), copy("prelinked.so"), "memfd:" + plugin, "delete:" + plugin});
  host.read_line();
  toggle(host, {"-e", "addon:serve", "on"});
  host.send("\n");
  EXPECT_EQ(host.read_line(), "semaphores 16384 16384 16384");
}

TEST_F(Toggle, ReportsAsJson) {
  REQUIRE_FILE(kJsonSchemaModule);
  Child process({copy("gated-lld")});
  process.read_line();
  const std::string report = toggle(process, {"--json", "-e", "valve:*", "on"}).out;
  expect_valid(report, "sdt-toggle");
  const json markers = json::parse(report)["markers"];
  EXPECT_EQ(markers.at(0)["state"], "on");
  EXPECT_EQ(markers.at(0)["semaphore"]["toggled"], true);
  EXPECT_EQ(markers.at(1)["state"], "no semaphore");
}

TEST_F(Toggle, RefusesWrongRequests) {
  Child process({copy("gated-bfd")});
  process.read_line();
  expect_refusal(toggle(process, {"on"}), 2, "nothing is selected");
  expect_refusal(toggle(process, {"-e", "valve:flow", "up"}), 2, "not an action");
  expect_refusal(toggle(process, {"-e", "valve:ungated", "on"}), 1, "has no semaphore");
  expect_refusal(toggle(process, {"-e", "valve:flow", "-e", "valve:flwo", "on"}), 1,
                 "did you mean valve:flow");
  expect_refusal(run({scratch_.copy_tool("sdt-toggle"), "-p", process.pid_text(), "status"},
                     {.unprivileged = true}),
                 1, "CAP_SYS_PTRACE");
  EXPECT_EQ(semaphore_seen_by(process), "0");
  process.finish();
  expect_refusal(toggle(process, {"status"}), 1, "no such process");
}

}  // namespace
}  // namespace sdt::test
