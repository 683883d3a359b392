// Markers survive every compiler, linker, link mode and optimisation, and fire through the kernel.
#include <gmock/gmock.h>

#include "base/files.h"
#include "base/text.h"
#include "elf/elf_file.h"
#include "provider/observe.h"
#include "provider/toolchains.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

std::string build_fixture(const Scratch& scratch, const Toolchain& toolchain) {
  const std::string directory = source_path("fixtures/provider/linked/");
  const Command sources{directory + "in_c.c", directory + "first.cpp", directory + "second.cpp"};
  return build_linked(scratch, toolchain, sources, directory + "main.c");
}

void expect_sound_sites(const std::string& file) {
  using namespace std::string_literals;
  const auto bytes = read_file(file);
  for (const auto& site : sites_of(file)) {
    SCOPED_TRACE(site.name);
    if (site.name == "dead" && site.problem) continue;
    ASSERT_EQ(site.problem, std::nullopt);
    EXPECT_EQ(bytes.substr(raw(site.offset.value_or(FileOffset{})), 11),
              "\x90\x66\x2e\x0f\x1f\x84\0\0\0\0\0"s);
    EXPECT_EQ(site.warnings, Lines{});
    EXPECT_EQ(site.semaphore.has_value(), site.name == "lazy" || site.name == "dead");
  }
  EXPECT_NE(ElfFile(file).find_section(".stapsdt.base"), nullptr);
}

Lines events_of_round(int round) {
  const auto number = std::to_string(round);
  return {"values small=-" + number + " large=" + std::to_string(0xf000000000000000 + round) +
              " text=\"round " + number + "\"",
          "lazy round=" + number,
          "copied value=" + number + "0",
          "copied value=" + number + "1",
          "copied value=" + number + "2",
          "copied value=" + number + "3"};
}

class Matrix : public testing::TestWithParam<Toolchain> {};

TEST_P(Matrix, FiresAttachedBeforeAndAfterTheStart) {
  REQUIRE_PROGRAM(GetParam()[0]);
  REQUIRE_PROGRAM("ld." + GetParam()[1]);
  const Scratch scratch;
  const auto file = build_fixture(scratch, GetParam());
  expect_sound_sites(file);

  Child running({scratch / "app"});
  EXPECT_EQ(running.read_line(), "enabled 0 0 0");

  REQUIRE_ROOT();
  const KernelEvents events(file, {"linked:values", "linked:lazy", "linked:copied"});
  events.set_enabled(true);
  running.send("\n");
  EXPECT_EQ(running.read_line(), "enabled 1 1 1");
  EXPECT_EQ(events.take(), events_of_round(2));

  EXPECT_EQ(output_of({scratch / "app"}), "enabled 1 1 1\n");
  EXPECT_EQ(events.take(), events_of_round(1));

  events.set_enabled(false);
  running.send("\n");
  EXPECT_EQ(running.read_line(), "enabled 0 0 0");
}

INSTANTIATE_TEST_SUITE_P(With, Matrix, testing::ValuesIn(tested_toolchains()), [](const auto& row) {
  return join({row.param.begin(), row.param.end()}, "_");
});

}  // namespace
}  // namespace sdt::test
