// A program with CPU editions, built in a directory of the test's own.
#pragma once

#include <sys/stat.h>

#include <map>
#include <set>

#include "base/text.h"
#include "edition/cpu.h"
#include "files.h"

namespace sdt::test {

// By nm: the addresses of the functions of each name.
inline std::map<std::string, std::set<std::string>> functions_by_nm(const std::string& path) {
  std::map<std::string, std::set<std::string>> functions;
  for (const std::string& line : lines(output_of({"nm", "--defined-only", "-fsysv", path}))) {
    const auto fields = split(line, '|');
    // mold gives PLT entries names such as puts$plt.
    if (fields.size() > 3 && trim(fields[3]) == "FUNC" && line.find('$') == std::string::npos) {
      functions[std::string(trim(fields[0]))].emplace(fields[1]);
    }
  }
  return functions;
}

class CpuTest : public testing::Test {
 protected:
  void SetUp() override {
    ::chmod(scratch_.path().c_str(), 01777);  // sticky, so that it can hold a cache
    if (!CpuFeatures::of_this_cpu().covers(CpuFeatures::of_macros("#define __AVX2__ 1"))) {
      GTEST_SKIP() << "needs a CPU with AVX2";
    }
  }

  void build(const std::string& marches, const Command& command, const std::string& output) {
    const Result result =
        edition_tool(Command{"build", "--march", marches, "-o", output, "--"} + command);
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.err, "");
  }

  void build(const std::string& marches = "x86-64,x86-64-v3", const Command& compiler = {"gcc"}) {
    build(marches,
          compiler + Command{"-O3", "-I", source_path("include"), edition_source("cpu_main.c"),
                             edition_source("cpu_kernels.c"), "-lm"},
          app_);
  }

  void apply(const std::string& edition) {
    output_of({tool("sdt-edition"), "apply", "--edition", edition, app_});
  }

  // Applies x86-64-v3, and returns how many functions both editions have.
  std::size_t expect_same_addresses() {
    const auto before = functions_by_nm(app_);
    apply("x86-64-v3");
    std::size_t shared = 0;
    for (const auto& [name, addresses] : functions_by_nm(app_)) {
      if (!before.contains(name)) continue;
      EXPECT_EQ(before.at(name), addresses) << name;
      shared += addresses.size();
    }
    return shared;
  }

  Scratch scratch_;
  std::string app_ = scratch_ / "bin dir/app";
  std::string readme_ = scratch_.write("bin dir/readme", "");
  RunOptions with_cache_{.env = {"XDG_CACHE_HOME=" + scratch_ / "cache",
                                 "PATH=/nowhere:" + build_path("bin") + ":/usr/bin"}};
};

}  // namespace sdt::test
