#include "cpu_fixture.h"
#include "support/tracefs.h"

namespace sdt::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

TEST_F(CpuTest, AnyEditionBecomesAnyOtherAndComesBackTheSame) {
  build("x86-64-v2,x86-64,x86-64-v3");
  EXPECT_THAT(output_of({app_}), StartsWith("base 192 "));
  std::map<std::string, std::string> seen = {{"", read_file(app_)}};
  for (const std::string level : {"v3", "v2", "", "v2", "v3", ""}) {
    const std::string name = level.empty() ? "x86-64" : "x86-64-" + level;
    apply(name);
    EXPECT_THAT(output_of({app_}), StartsWith((level.empty() ? "base" : level) + " 192 "));
    EXPECT_EQ(editions_of(app_)["current"], name);
    EXPECT_TRUE(seen.emplace(level, read_file(app_)).first->second == read_file(app_)) << name;
  }
  EXPECT_THAT(edition_tool({"apply", app_}).err, EndsWith("is now x86-64-v3\n"));
  EXPECT_THAT(edition_tool({"list", "--table", app_}).out, testing::ContainsRegex("v3 +yes +best"));
  expect_untouched({"apply", "--edition", "z80", app_}, app_, "has no edition 'z80'");
  REQUIRE_FILE(kJsonSchemaModule);
  expect_valid(edition_tool({"list", app_}).out, "sdt-edition");
}

TEST_F(CpuTest, EveryFunctionKeepsItsAddressWithEachToolchain) {
  for (const char* program : {"clang", "ld.gold", "ld.lld", "mold"}) REQUIRE_PROGRAM(program);
  const Command toolchains[] = {{"gcc", "-g", "-Wl,--gc-sections"},
                                {"gcc", "-fuse-ld=gold", "-no-pie"},
                                {"gcc", "-fuse-ld=mold"},
                                {"gcc", "-flto"},
                                {"clang", "-fuse-ld=lld", "-Werror"},
                                {"gcc", "-static"}};
  for (const Command& toolchain : toolchains) {
    SCOPED_TRACE(toolchain.back());
    build("x86-64,x86-64-v3", toolchain);
    EXPECT_THAT(output_of({app_}), StartsWith("base 192 "));
    EXPECT_GE(expect_same_addresses(), 8U);
    EXPECT_THAT(output_of({app_}), StartsWith("v3 192 "));
    EXPECT_EQ(functions_by_nm(app_).contains("scale"), toolchain.back() != "-Wl,--gc-sections");
  }
}

TEST_F(CpuTest, CodeStaysPutWhenWhatPrecedesItGrowsByPages) {
  const auto source = scratch_.write("a.c", R"(
    int target;
    #ifdef __AVX2__
    int* relocated[401] = {[0 ... 400] = &target};
    #endif
    int main() { return target; }
  )");
  for (const char* linker : {"-fuse-ld=bfd", "-fuse-ld=lld"}) {
    build("x86-64,x86-64-v3", {"gcc", "-fPIE", "-pie", linker, source}, app_);
    EXPECT_EQ(run({app_}).status, 0);
    EXPECT_GE(expect_same_addresses(), 4U);
  }
}

TEST_F(CpuTest, AStaticLibraryMayRepeatAnInlineFunctionsVariable) {
  const std::string shared = "inline int& count() { static int n; return n; }\n";
  output_of({"g++", "-fPIC", "-c", scratch_.write("b.cc", shared + "void bump() { ++count(); }"),
             "-o", scratch_ / "b.o"});
  output_of({"ar", "rc", scratch_ / "b.a", scratch_ / "b.o"});
  const auto main =
      scratch_.write("a.cc", shared + "void bump(); int main() { bump(); return ++count(); }");
  build("x86-64,x86-64-v3", {"g++", "-rdynamic", main, scratch_ / "b.a"}, app_);
  EXPECT_EQ(run({app_}).status, 2);
  EXPECT_THAT(output_of({"nm", "-D", app_}), testing::HasSubstr(" u _ZZ5countvE1n"));
}

TEST_F(CpuTest, ApplyKeepsModeAndOwnerWhileTheProgramRuns) {
  build();
  if (is_root()) {
    ASSERT_EQ(::chown(app_.c_str(), 12, 34), 0);
  }
  ASSERT_EQ(::chmod(app_.c_str(), 0751), 0);
  const Command owner_and_mode = {"stat", "-c", "%u %g %a", app_};
  const std::string before = output_of(owner_and_mode);
  Child running({app_, "wait"});
  running.await_out("waiting");
  apply("x86-64-v3");
  EXPECT_EQ(output_of(owner_and_mode), before);
  EXPECT_THAT(running.finish().out, StartsWith("waiting\nbase 192 "));
}

TEST_F(CpuTest, AFullDiskLeavesTheFileAlone) {
  REQUIRE_ROOT();
  build();
  const std::string script =
      "mount -t tmpfs -o size=64k none \"$1\" && cd \"$1\" && cp \"$2\" app && "
      "{ cat /dev/zero >filler; \"$3\" apply app; echo status $?; cmp app \"$2\" && ls -A; }";
  scratch_.write("disk/mount point", "");
  const Result result = run(
      {"unshare", "-m", "sh", "-c", script, "sh", scratch_ / "disk", app_, tool("sdt-edition")});
  EXPECT_EQ(result.out, "status 1\napp\nfiller\n") << result;
  EXPECT_THAT(result.err, testing::HasSubstr("sdt-edition: app: cannot write it: No space left"));
}

TEST_F(CpuTest, RefusesADamagedOrNewerPatch) {
  build();
  const std::string sound = read_file(app_);
  const ElfImage image(sound, app_);
  const std::int64_t patch = image.content(image.find(".sdt.editions").value()).find("SDT-DIFF");
  const std::pair<std::int64_t, const char*> cases[] = {
      {8, "newer"}, {30, "damaged"}, {patch + 8, "newer"}, {-20, "damaged"}};
  for (const auto& [position, cause] : cases) {
    replace_file(app_, sound);
    damage(app_, ".sdt.editions", position);
    expect_untouched({"apply", app_}, app_, cause);
    expect_untouched({"list", app_}, app_, cause);
    expect_refusal(edition_tool({"run", app_}, with_cache_), 1, cause);
  }
  replace_file(app_, sound);
  damage(app_, ".rodata", 0);
  expect_untouched({"apply", app_}, app_, "changed after its editions were made");
  expect_refusal(edition_tool({"list", tool("sdt-list")}), 1, "holds no editions");
}

TEST_F(CpuTest, OutlivesGnuStripAndExplainsOthers) {
  build("x86-64,x86-64-v3", {"gcc", "-g"});
  output_of({"strip", app_});
  const std::string stripped = read_file(app_);
  apply("x86-64-v3");
  EXPECT_THAT(output_of({app_}), StartsWith("v3 192 "));
  EXPECT_EQ(listed_markers({app_}).size(), 1U);
  EXPECT_EQ(run({"readelf", "-a", app_}).err, "");
  apply("x86-64");
  EXPECT_TRUE(read_file(app_) == stripped);

  apply("x86-64-v3");
  output_of({"strip", app_});
  apply("x86-64");
  output_of({"strip", "--remove-section", ".sdt.editions", app_});
  EXPECT_THAT(output_of({app_}), StartsWith("base 192 "));
  expect_untouched({"apply", app_}, app_, "is the x86-64 edition, but a strip removed the others");
}

TEST_F(CpuTest, AFailedBuildLeavesNothingBehind) {
  const auto broken = scratch_.write("broken.c", "int main() { return missing; }");
  scratch_.write("bin dir/app", "former");
  const std::pair<const char*, const char*> cases[] = {{"x86-64,x86-64-v3", "undeclared"},
                                                       {"x86-64,z80", "-march=z80 failed"}};
  for (const auto& [marches, cause] : cases) {
    const Result result =
        edition_tool({"build", "--march", marches, "-o", app_, "--", "gcc", broken},
                     {.env = {"TMPDIR=" + scratch_ / "bin dir"}});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, testing::HasSubstr(cause));
    EXPECT_EQ(read_file(app_), "former");
    EXPECT_THAT(directory_entries(scratch_ / "bin dir"), testing::ElementsAre("app", "readme"));
  }
}

TEST_F(CpuTest, ProgressShowsOnATerminal) {
  REQUIRE_PROGRAM("script");
  scratch_.write("a.c", "int main() {}");
  const std::string command =
      "'" + tool("sdt-edition") + "' build --march k8,x86-64 -o a -- cc a.c";
  EXPECT_THAT(output_of({"script", "-qec", command, "/dev/null"},
                        {.env = {"TERM=xterm"}, .directory = scratch_.path()}),
              testing::HasSubstr("[1/2] "));
}

TEST_F(CpuTest, ServesAsTheCompilerOfAMakefile) {
  scratch_.write("src/part.c", "int part(void) { return 7; }");
  scratch_.write("main.c", "int part(void); int main() { return part(); }");
  const auto cc = [&](const Command& flags) {
    return edition_tool(Command{"build", "--march", "x86-64,x86-64-v3", "--", "gcc"} + flags,
                        {.directory = scratch_.path()});
  };
  EXPECT_EQ(cc({"-dumpmachine"}).out, output_of({"gcc", "-dumpmachine"}));
  EXPECT_THAT(cc({"-MM", "main.c"}).out, StartsWith("main.o: main.c"));
  EXPECT_EQ(cc({"-c", "src/part.c"}).status, 0);
  output_of({"ar", "rc", scratch_ / "libpart.a", scratch_ / "part.o"});
  EXPECT_EQ(cc({"-MMD", "main.c", "-L.", "-lpart", "-o", "./app"}).err, "");
  EXPECT_EQ(run({scratch_ / "app"}).status, 7);
  EXPECT_THAT(read_file(scratch_ / "app.d"), testing::HasSubstr("app: main.c"));
  expect_refusal(cc({"--coverage", "-c", "main.c"}), 2, "--coverage: cannot be used");
}

TEST_F(CpuTest, MarkersAreRightInEveryEdition) {
  REQUIRE_ROOT();
  build();
  mount_private_tracefs();
  const std::string group = "editions_" + std::to_string(::getpid());
  std::set<std::string> addresses;
  for (const char* edition : {"x86-64", "x86-64-v3"}) {
    apply(edition);
    const json marker = listed_markers({app_}).at(0);
    EXPECT_EQ(marker["function"], "main");
    EXPECT_EQ(marker["problem"], nullptr);
    addresses.insert(marker["address"].get<std::string>());
    EXPECT_THAT(output_of({tool("sdt-trace"), "--", app_}), testing::HasSubstr("total=192"));

    const TraceInstance trace;
    output_of({tool("sdt-attach"), "--group", group, app_});
    trace.set_enabled(group, true);
    run({app_});
    EXPECT_THAT(trace.take(), testing::ElementsAre("total total=192"));
    trace.set_enabled(group, false);
    output_of({tool("sdt-attach"), "--remove", "--group", group, app_});
  }
  EXPECT_EQ(addresses.size(), 2U) << "the marker moves within its function";
}

TEST_F(CpuTest, CMakeBuildsATargetInEditions) {
  scratch_.copy(edition_source("cpu_main.c"));
  scratch_.copy(edition_source("cpu_kernels.c"));
  scratch_.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.21)
    project(shop C)
    add_executable(sdt::edition IMPORTED)
    set_property(TARGET sdt::edition PROPERTY IMPORTED_LOCATION "${TOOL}")
    include("${SDT}/cmake/SdtEditions.cmake")
    add_library(kernels OBJECT cpu_kernels.c)
    add_executable(app cpu_main.c)
    target_include_directories(app PRIVATE "${SDT}/include")
    target_link_libraries(app kernels m)
    sdt_add_editions(kernels MARCH x86-64 x86-64-v3)
    sdt_add_editions(app MARCH x86-64 x86-64-v3)
    set_property(TARGET app PROPERTY INSTALL_RPATH /opt/shop/lib)
    install(TARGETS app)
  )");
  output_of({"cmake", "-S", scratch_.path(), "-B", scratch_ / "bin dir", "-GNinja",
             "-DTOOL=" + tool("sdt-edition"), "-DSDT=" + source_path(".")});
  EXPECT_THAT(output_of({"cmake", "--build", scratch_ / "bin dir"}),
              testing::HasSubstr("set BUILD_WITH_INSTALL_RPATH"));
  EXPECT_THAT(output_of({app_}), StartsWith("base 192 "));
  EXPECT_GE(expect_same_addresses(), 8U);
  EXPECT_THAT(output_of({app_}), StartsWith("v3 192 "));
  EXPECT_THAT(output_of({"ninja", "-C", scratch_ / "bin dir", "-t", "deps"}),
              testing::HasSubstr("sdt/probe.h"));
}

TEST_F(CpuTest, GoogleTestPassesInBothEditionsAndOnNehalem) {
  const std::string googletest = "/usr/src/googletest/googletest";
  REQUIRE_FILE(googletest);
  build("x86-64,x86-64-v3",
        {"g++", wants_full_matrix() ? "-O2" : "-O0", "-I", googletest, "-I",
         googletest + "/include", googletest + "/src/gtest-all.cc",
         edition_source("suite_first.cpp"), edition_source("suite_second.cpp")},
        app_);
  const auto passes_as = [](const std::string& edition) {
    return AllOf(testing::HasSubstr("edition " + edition), testing::HasSubstr("PASSED  ] 3 tests"));
  };
  EXPECT_THAT(output_of({app_}), passes_as("base"));
  EXPECT_GE(expect_same_addresses(), 500U);
  EXPECT_THAT(output_of({app_}), passes_as("v3"));

  const std::string program = scratch_.copy(app_);
  const std::string tool_copy = scratch_.copy(tool("sdt-edition"));
  const Result result =
      run({source_path("scripts/vm-run"), "--cpu", "Nehalem", "--cpus", "1", "--add", program,
           "--add", tool_copy, "--", "sh", "-c", "\"$0\"; echo status $?; PATH=\"$1\" \"$0\"",
           program, scratch_.path()});
  if (result.status == 77) GTEST_SKIP() << result.err;
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, AllOf(testing::HasSubstr("cannot run its x86-64-v3 edition"),
                                testing::HasSubstr("status 126"), passes_as("base")));
}

// No compiler here knows AVX10.2, so a wrapper defines the macro that a newer one would.
TEST_F(CpuTest, AnEditionForANewerVectorExtensionIsNotRunWithoutIt) {
  REQUIRE_PROGRAM("qemu-x86_64");
  const auto compiler_defining = [&](const std::string& macro) {
    std::string path = scratch_.write("gcc", "#!/bin/sh\ncase \"$*\" in *x86-64-v3*) set -- -D" +
                                                 macro + " \"$@\";; esac\nexec gcc \"$@\"\n");
    ::chmod(path.c_str(), 0755);
    return path;
  };
  build("x86-64,x86-64-v3", {compiler_defining("__AVX10_2__")});
  const Result emulated = run(
      {"qemu-x86_64", "-cpu", "max", tool("sdt-edition"), "run", "--edition", "x86-64-v3", app_});
  EXPECT_EQ(emulated.status, 1);
  EXPECT_THAT(emulated.err, testing::HasSubstr("needs avx10.2, which this CPU lacks"));

  const Result unknown =
      edition_tool({"build", "--march", "x86-64,x86-64-v3", "-o", app_, "--",
                    compiler_defining("__AVX11__"), edition_source("cpu_kernels.c")});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.err, testing::HasSubstr("__AVX11__, which sdt-edition cannot test"));
}

}  // namespace
}  // namespace sdt::test
