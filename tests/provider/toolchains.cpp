#include "provider/toolchains.h"

#include <algorithm>
#include <set>

#include "support/environment.h"

namespace sdt::test {
namespace {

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

}  // namespace

std::vector<Toolchain> tested_toolchains() {
  return wants_full_matrix() ? all_toolchains() : pairwise_sample(all_toolchains());
}

std::string build_linked(const Scratch& scratch, const Toolchain& toolchain, const Command& sources,
                         const std::string& main) {
  const auto& [compiler, linker, mode, level, extra] = toolchain;
  Command driver = {compiler, "-fuse-ld=" + linker, "-" + level, "-fno-exceptions"};
  if (extra == "gc")
    driver = driver + Command{"-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"};
  if (extra == "lto") driver.emplace_back("-flto");
  driver = driver + sources;

  if (mode == "shared") {
    auto library = build(scratch, driver + Command{"-fPIC", "-shared"}, "liblinked.so");
    build(scratch, {compiler, main, library});
    return library;
  }
  const Command flags = mode == "pie"      ? Command{"-fPIE", "-pie"}
                        : mode == "fixed"  ? Command{"-fno-pie", "-no-pie"}
                        : mode == "static" ? Command{"-fno-pie", "-static"}
                                           : Command{"-fPIE", "-static-pie"};
  return build(scratch, driver + flags + Command{main});
}

std::vector<Target> tested_targets() {
  return {
      {"x86_64", "", "", true},
      {"i386", "i686-linux-gnu", "qemu-i386", true},
      {"aarch64", "aarch64-linux-gnu", "qemu-aarch64", true},
      {"thumb", "arm-linux-gnueabihf", "qemu-arm", false, "-mthumb"},
      {"arm", "arm-linux-gnueabihf", "qemu-arm", false, "-marm"},
      {"riscv64", "riscv64-linux-gnu", "qemu-riscv64"},
      {"ppc64", "powerpc64-linux-gnu", "qemu-ppc64"},
      {"ppc64le", "powerpc64le-linux-gnu", "qemu-ppc64le"},
      {"s390x", "s390x-linux-gnu", "qemu-s390x"},
  };
}

}  // namespace sdt::test
