// The places where DWARF and symbols may lie.
#include <filesystem>

#include "elf/elf_file.h"
#include "values/loopback.h"
#include "values/reading.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

const std::vector<Reading> kNeedingDwarf = {{"req->user.name", R"("ada")"}, {"config.depth", "3"}};

TEST_F(Values, AreFoundInPackages) {
  REQUIRE_PROGRAM("llvm-dwp-14");
  const std::pair<Command, const char*> ways[] = {{{"gcc", "-gdwarf-4"}, "dwp"},
                                                  {{"clang", "-gdwarf-5"}, "llvm-dwp-14"}};
  for (const auto& [compiler, packer] : ways) {
    SCOPED_TRACE(packer);
    build(compiler + Command{"-O2", "-gsplit-dwarf", "-c"}, "orders.c");
    std::filesystem::rename(scratch_ / "app", scratch_ / "orders.o");
    scratch_.write("other.c", "struct request { char other; } another;");
    run_there(compiler + Command{"-gsplit-dwarf", "-c", "other.c"});
    run_there({"gcc", "other.o", "orders.o", "-o", "app"});
    run_there({packer, "-e", "app", "-o", "app.dwp"});
    run_there({"rm", "app.dwo", "other.dwo"});
    expect_readings({"-e", "app:handle:entry"}, kNeedingDwarf);
    expect_readings({"-e", line_with("in the loop")}, {{"price", "40"}});
  }
}

TEST_F(Values, AreFoundInCompressedSections) {
  for (const std::string method : {"zlib-gnu", "zlib-gabi", "zstd"}) {
    SCOPED_TRACE(method);
    build({"gcc", "-O2", "-Wl,--compress-debug-sections=" + method}, "orders.c");
    expect_readings({"-e", line_with("sink = ++calls")}, kNeedingDwarf);
  }
}

TEST_F(Values, FunctionsAreNamedByMiniDebugInfo) {
  REQUIRE_PROGRAM("xz");
  build({"gcc", "-O2"}, "orders.c");
  run_there({"objcopy", "--only-keep-debug", "app", "names"});
  run_there({"objcopy", "--strip-debug", "names"});
  run_there({"xz", "names"});
  run_there({"objcopy", "--strip-all", "--add-section", ".gnu_debugdata=names.xz", "app"});
  EXPECT_THAT(ask({"-e", "app:pass:entry", "--count", "--stack"}).out,
              HasSubstr("main;total;pass"));
}

TEST_F(Values, AreFoundUnderTheTargetsOwnRoot) {
  build_app(scratch_, {"gcc", "-O2", "-g", "-static", "-Wl,--build-id"}, "app.c", R"(
    __attribute__((noipa)) void take(const char* word) {}
    int main() { char byte; write(1, "up\n", 3); read(0, &byte, 1); take("inside"); })");
  const std::string id = ElfFile(scratch_ / "app").build_id();
  const std::string debug = scratch_.write(
      "usr/lib/debug/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug", "");
  run_there({"objcopy", "--only-keep-debug", "app", debug});
  run_there({"strip", "app"});
  Child confined({"chroot", scratch_.path(), "/app"});
  confined.await_out("up");
  Child tracer({tool("sdt-trace"), "-e", "app:take:entry", "-p", confined.pid_text()});
  tracer.await_err("tracing");
  confined.finish();
  EXPECT_THAT(tracer.finish().out, HasSubstr(R"(word="inside")"));
}

TEST_F(Values, AreFetchedFromDebuginfodOnlyWhenNeeded) {
  REQUIRE_PROGRAM("debuginfod");
  build({"gcc", "-O2", "-Wl,--build-id"}, "orders.c");
  scratch_.copy(scratch_ / "app", "served/app");
  run_there({"strip", "--strip-debug", "app"});
  const std::string port = free_port();
  const Child server({"debuginfod", "-d", ":memory:", "-p", port, "-F", scratch_ / "served"},
                     {.env = {"DEBUGINFOD_URLS="}});
  const auto asking = [&](const std::string& cache) {
    return RunOptions{.env = {"DEBUGINFOD_URLS=http://127.0.0.1:" + port, "no_proxy=127.0.0.1",
                              "DEBUGINFOD_CACHE_PATH=" + scratch_ / cache}};
  };
  int tries = 0;
  ASSERT_TRUE(eventually([&] {
    return run({"debuginfod-find", "debuginfo", scratch_ / "app"}, asking(std::to_string(++tries)))
               .status == 0;
  }));

  EXPECT_EQ(ask({"-e", "orders:handle", "--by", "limit"}, asking("cache")).status, 0);
  EXPECT_EQ(ask({"-e", "app:handle:entry", "--count"}, asking("cache")).status, 0);
  EXPECT_FALSE(has_file(scratch_ / "cache"));
  const Command field = {"-e", "app:handle:entry", "--show", "req->user.name"};
  EXPECT_EQ(ask(field, {.env = {"DEBUGINFOD_URLS="}}).status, 2);
  EXPECT_THAT(ask(field, asking("cache")).out, HasSubstr(R"(req->user.name="ada")"));
}

}  // namespace
}  // namespace sdt::test
