// Markers survive every compiler, linker, link mode and optimisation, and fire through the kernel.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "elf/elf_file.h"
#include "provider/observe.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

// Compiler, linker, link mode, level, and what else the linker does.
using Toolchain = std::array<std::string, 5>;

bool exists(const Toolchain& toolchain) {
  const auto& [compiler, linker, mode, level, extra] = toolchain;
  const bool lld_lacks_gcc_plugin = compiler == "gcc" && linker == "lld" && extra == "lto";
  const bool gold_lacks_static_pie = linker == "gold" && mode == "static_pie";
  return !lld_lacks_gcc_plugin && !gold_lacks_static_pie;
}

std::vector<Toolchain> all_toolchains() {
  std::vector<Toolchain> all;
  for (const char* compiler : {"gcc", "clang"}) {
    for (const char* linker : {"bfd", "gold", "lld", "mold"}) {
      for (const char* mode : {"pie", "fixed", "static", "static_pie", "shared"}) {
        for (const char* level : {"O0", "O1", "O2", "O3"}) {
          for (const char* extra : {"plain", "gc", "lto"})
            all.push_back({compiler, linker, mode, level, extra});
        }
      }
    }
  }
  std::erase_if(all, [](const Toolchain& toolchain) { return !exists(toolchain); });
  return all;
}

// Enough toolchains that any two choices meet in one of them.
std::vector<Toolchain> pairwise_sample(const std::vector<Toolchain>& all) {
  std::vector<Lines> pairs(all.size());
  for (std::size_t row = 0; row < all.size(); ++row) {
    for (std::size_t a = 0; a < all[row].size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) pairs[row].push_back(all[row][a] + all[row][b]);
    }
  }
  std::vector<Toolchain> sample;
  while (true) {
    const auto best =
        std::ranges::max_element(pairs, {}, [](const Lines& fresh) { return fresh.size(); });
    if (best->empty()) return sample;
    sample.push_back(all[best - pairs.begin()]);
    const std::set<std::string> met(best->begin(), best->end());
    for (auto& fresh : pairs)
      std::erase_if(fresh, [&](const auto& pair) { return met.contains(pair); });
  }
}

// Returns the file that holds the markers. The program is `app`.
std::string build_linked(const Scratch& scratch, const Toolchain& toolchain) {
  const auto& [compiler, linker, mode, level, extra] = toolchain;
  const auto source = [](const char* name) {
    return source_path("fixtures/provider/linked/") + name;
  };
  Command driver = {compiler, "-fuse-ld=" + linker, "-" + level, "-fno-exceptions"};
  if (extra == "gc")
    driver = driver + Command{"-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"};
  if (extra == "lto") driver.emplace_back("-flto");
  driver = driver + Command{source("in_c.c"), source("first.cpp"), source("second.cpp")};

  if (mode == "shared") {
    auto library = build(scratch, driver + Command{"-fPIC", "-shared"}, "liblinked.so");
    build(scratch, {compiler, source("main.c"), library});
    return library;
  }
  const Command flags = mode == "pie"      ? Command{"-fPIE", "-pie"}
                        : mode == "fixed"  ? Command{"-fno-pie", "-no-pie"}
                        : mode == "static" ? Command{"-fno-pie", "-static"}
                                           : Command{"-fPIE", "-static-pie"};
  return build(scratch, driver + flags + Command{source("main.c")});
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
  const auto file = build_linked(scratch, GetParam());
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

INSTANTIATE_TEST_SUITE_P(With, Matrix,
                         testing::ValuesIn(wants_full_matrix() ? all_toolchains()
                                                               : pairwise_sample(all_toolchains())),
                         [](const auto& row) {
                           return join({row.param.begin(), row.param.end()}, "_");
                         });

}  // namespace
}  // namespace sdt::test
