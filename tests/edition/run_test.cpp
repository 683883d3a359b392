// Choosing at load time: `run`, its cache, and the start-up check.
#include "cpu_fixture.h"

namespace sdt::test {
namespace {

using testing::StartsWith;

TEST_F(CpuTest, RunUsesACacheAndFindsLibrariesBesideTheFile) {
  scratch_.write("lib/readme", "");
  output_of(
      {"gcc", "-shared", scratch_.write("near.c", "int near;"), "-o", scratch_ / "lib/libnear.so"});
  const Command compiler = {"gcc", "-Wl,--no-as-needed,-rpath,$ORIGIN/../lib",
                            "-L" + scratch_ / "lib", "-lnear"};
  build("x86-64,x86-64-v3", compiler);
  const std::string before = read_file(app_);
  const Result result = edition_tool({"run", app_, "fail", "--help", "--", "a b"}, with_cache_);
  EXPECT_EQ(result.out, "v3 192 [" + app_ + "] [fail] [--help] [--] [a b]\n") << result;
  EXPECT_EQ(result.status, 7);
  EXPECT_TRUE(read_file(app_) == before);

  const Command copies = {"find", scratch_ / "cache", "-type", "f", "-name", "app"};
  const std::string identity = output_of(copies + Command{"-printf", "%i %C@"});
  EXPECT_THAT(edition_tool({"run", app_}, with_cache_).out, StartsWith("v3 "));
  EXPECT_EQ(output_of(copies + Command{"-printf", "%i %C@"}), identity) << "it is made once";
  replace_file(lines(output_of(copies)).at(0), "damaged");
  EXPECT_THAT(edition_tool({"run", app_}, with_cache_).out, StartsWith("v3 "));

  build("x86-64,x86-64-v3", compiler + Command{"-U__AVX2__"});
  EXPECT_THAT(edition_tool({"run", app_}, with_cache_).out, StartsWith("v2 "));
  EXPECT_EQ(lines(output_of(copies)).size(), 1U) << "the former build's copy is gone";
}

TEST_F(CpuTest, ARebuildLeavesARunningCopyItsNeighbours) {
  const Command compiler = {"gcc", "-Wl,-rpath,$ORIGIN"};
  build("x86-64,x86-64-v3", compiler);
  Child running({tool("sdt-edition"), "run", app_, "wait"}, with_cache_);
  running.await_out("waiting");
  const std::string copy = real_path("/proc/" + running.pid_text() + "/exe");
  build("x86-64,x86-64-v3", compiler + Command{"-U__AVX2__"});
  const std::string before = read_file(app_);
  Child racing({tool("sdt-edition"), "run", app_}, with_cache_);
  EXPECT_THAT(edition_tool({"run", app_}, with_cache_).out, StartsWith("v2 "));
  EXPECT_THAT(racing.finish().out, StartsWith("v2 "));
  EXPECT_EQ(real_path(copy.substr(0, copy.rfind('/')) + "/readme"), real_path(readme_));

  ASSERT_EQ(::unlink(copy.c_str()), 0);
  ASSERT_EQ(::symlink(app_.c_str(), copy.c_str()), 0);
  EXPECT_THAT(edition_tool({"run", app_}, with_cache_).out, StartsWith("v2 "));
  EXPECT_TRUE(read_file(app_) == before) << "a link in the cache is not written through";
}

TEST_F(CpuTest, RunAvoidsACacheThatOthersCanChange) {
  build();
  const auto run_with = [&](const std::string& cache) {
    return edition_tool({"run", app_},
                        {.env = {"XDG_CACHE_HOME=" + cache, "HOME=", "TMPDIR=" + scratch_.path()}});
  };
  std::vector<std::string> unsafe = {scratch_ / "open"};
  output_of({"mkdir", "-m", "777", unsafe.back()});
  if (is_root()) {
    unsafe.push_back(scratch_ / "theirs");
    output_of({"install", "-d", "-o", "nobody", unsafe.back()});
  }
  for (const std::string& cache : unsafe) {
    EXPECT_THAT(run_with(cache).out, StartsWith("v3 "));
    EXPECT_THAT(directory_entries(cache), testing::IsEmpty());
  }
  const std::string fallback = scratch_ / ("sdt-editions-" + std::to_string(::geteuid()));
  ASSERT_EQ(is_root() ? ::chown(fallback.c_str(), 12, 34) : ::chmod(fallback.c_str(), 0777), 0);
  expect_refusal(run_with(unsafe.front()), 1, fallback);
}

// No CPU with AVX2 that is sold today has FMA4 and XOP.
TEST_F(CpuTest, OnAWeakerCpuAProgramHandsOverAndALibraryExplains) {
  if (CpuFeatures::of_this_cpu().covers(CpuFeatures::of_macros("#define __XOP__ 1"))) {
    GTEST_SKIP() << "needs a CPU without XOP";
  }
  build("x86-64,bdver1");
  apply("bdver1");
  EXPECT_EQ(output_of({app_, "a b"}, with_cache_), "base 192 [" + app_ + "] [a b]\n");
  expect_refusal(run({app_}, {.env = {"PATH=/nowhere"}}), 126, "sdt-edition apply " + app_);
  expect_refusal(edition_tool({"run", "--edition", "bdver1", app_}), 1, "this CPU lacks");

  const std::string library = scratch_ / "libkernels.so";
  build("x86-64,bdver1", {"gcc", "-O2", "-fPIC", "-shared", edition_source("cpu_kernels.c")},
        library);
  output_of({"gcc", "-I", source_path("include"), edition_source("cpu_main.c"), library, "-lm",
             "-o", app_});
  EXPECT_THAT(output_of({app_}), StartsWith("base 192 "));
  output_of({tool("sdt-edition"), "apply", "--edition", "bdver1", library});
  expect_refusal(run({app_}), 126, "sdt-edition apply libkernels.so");
}

}  // namespace
}  // namespace sdt::test
