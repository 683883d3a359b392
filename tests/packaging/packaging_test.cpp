// The toolkit as users get it: installed, fetched into another project, or as a .deb.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"
#include "support/tracefs.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::array kCommands = {"sdt-list",  "sdt-attach",  "sdt-toggle",
                                  "sdt-trace", "sdt-edition", "sdt-dtrace"};

class Packaging : public testing::Test {
 protected:
  // Moved after installing, to show that nothing depends on where it was.
  [[nodiscard]] std::string install() const {
    output_of({"cmake", "--install", build_path(""), "--prefix", scratch_ / "staged"});
    std::filesystem::rename(scratch_ / "staged", scratch_ / "prefix");
    return scratch_ / "prefix";
  }

  void build_and_use_consumer(const Command& flags) const {
    output_of(Command{"cmake", "-G", "Ninja", "-S", source_path("fixtures/consumer/project"), "-B",
                      scratch_ / "consumer"} +
              flags);
    output_of({"cmake", "--build", scratch_ / "consumer"});
    EXPECT_EQ(run({scratch_ / "consumer/switches"}).err, "7 rooms\n");
    EXPECT_THAT(output_of({tool("sdt-list"), "--table", scratch_ / "consumer/ported"}),
                HasSubstr("argc:int32, program:"));

    REQUIRE_ROOT();
    const TraceInstance trace;
    const std::string group = "packaging_test_" + std::to_string(::getpid());
    const Command attach = {tool("sdt-attach"), "--group", group, scratch_ / "consumer/markers"};
    output_of(attach);
    trace.set_enabled(group, true);
    output_of({scratch_ / "consumer/markers"});
    trace.set_enabled(group, false);
    EXPECT_THAT(trace.take(), ElementsAre("arrival guests=3 room=\"attic\""));
    output_of(attach + Command{"--remove"});
  }

  // Returns the files that the project installs.
  [[nodiscard]] std::vector<std::string> install_embedding(const Command& flags) const {
    output_of(Command{"cmake", "-G", "Ninja", "-S", source_path("fixtures/consumer/embedding"),
                      "-B", scratch_ / "embedding", "-DSDT_DIRECTORY=" + source_path(""),
                      "-DCMAKE_INSTALL_LIBDIR=lib"} +
              flags);
    output_of({"cmake", "--build", scratch_ / "embedding"});
    output_of({"cmake", "--install", scratch_ / "embedding", "--prefix", scratch_ / "prefix"});
    return lines(output_of({"find", scratch_ / "prefix", "-type", "f", "-printf", "%P\\n"}));
  }

  const Scratch scratch_;
};

TEST_F(Packaging, AProjectBuildsAgainstAnInstallation) {
  build_and_use_consumer({"-DCMAKE_PREFIX_PATH=" + install()});
}

TEST_F(Packaging, AProjectFetchesUsAndNeedsNoneOfOurDependencies) {
  REQUIRE_PROGRAM("git");
  // A repository of the working tree, since the checkout may have changes or no history.
  const std::string repository = scratch_ / "repository";
  output_of({"git", "init", "-q", "-b", "main", repository});
  const Command git = {"git",
                       "--git-dir",
                       repository + "/.git",
                       "--work-tree",
                       source_path(""),
                       "-c",
                       "user.name=test",
                       "-c",
                       "user.email=test@localhost"};
  output_of(git + Command{"add", "--all"});
  output_of(git + Command{"commit", "-qm", "Snapshot"});
  Command flags = {"-DSDT_URL=file://" + repository, "-DCMAKE_CXX_COMPILER=/bin/false"};
  for (const std::string package :
       {"Boost", "fmt", "nlohmann_json", "PkgConfig", "GTest", "zydis"}) {
    flags.push_back("-DCMAKE_DISABLE_FIND_PACKAGE_" + package + "=ON");
  }
  build_and_use_consumer(flags);
}

TEST_F(Packaging, AProjectThatEmbedsOurHeadersBuildsAndInstallsNothingOfOurs) {
  EXPECT_THAT(install_embedding({"-DPROGRAM=markers", "-DUSES=sdt::provider"}),
              testing::UnorderedElementsAre("bin/markers", "lib/libcode.a", "share/embedding.cmake",
                                            "share/embedding-noconfig.cmake"));
  EXPECT_EQ(output_of({"find", scratch_ / "embedding/sdt", "-name", "*.o"}), "");
  EXPECT_THAT(output_of({tool("sdt-list"), "--table", scratch_ / "prefix/bin/markers"}),
              HasSubstr("arrival"));
  EXPECT_THAT(install_embedding({"-DSDT_INSTALL=ON"}), testing::Contains("include/sdt/probe.h"));
}

TEST_F(Packaging, AProjectThatEmbedsOurRuntimeInstallsIt) {
  EXPECT_THAT(install_embedding({"-DPROGRAM=switches", "-DUSES=sdt::runtime"}),
              testing::Contains(HasSubstr("lib/libsdt.so.0")));
  std::filesystem::remove_all(scratch_ / "embedding");
  EXPECT_EQ(run({scratch_ / "prefix/bin/switches"}).err, "7 rooms\n");
}

TEST_F(Packaging, PkgConfigGivesTheFlags) {
  const std::string libraries = install() + "/lib";
  const auto build = [&](const std::string& name, const std::string& package) {
    output_of({"sh", "-c", R"(cc "$0" -o "$1" $(pkg-config --cflags --libs $2))",
               source_path("fixtures/consumer/project/" + name + ".c"), scratch_ / name, package},
              {.env = {"PKG_CONFIG_PATH=" + libraries + "/pkgconfig"}});
    return scratch_ / name;
  };
  EXPECT_EQ(run({build("markers", "sdt-provider")}).status, 0);
  EXPECT_EQ(run({build("switches", "sdt")}, {.env = {"LD_LIBRARY_PATH=" + libraries}}).err,
            "7 rooms\n");
  EXPECT_THAT(output_of({tool("sdt-list"), "--table", build("ported", "sdt-compat")}),
              HasSubstr("argc:int32"));
}

TEST_F(Packaging, TheDebianPackageIsWhole) {
  REQUIRE_PROGRAM("dpkg-shlibdeps");
  REQUIRE_PROGRAM("help2man");
  output_of({"cpack", "--config", build_path("CPackConfig.cmake"), "-B", scratch_ / "out"});
  const std::string package = scratch_ / "out/" + directory_entries(scratch_ / "out").back();
  const std::string depends = output_of({"dpkg-deb", "--field", package, "Depends"});
  for (const char* library : {"libc6", "libbpf1", "libdw1", "libelf1", "libzstd1", "libzydis"}) {
    EXPECT_THAT(depends, HasSubstr(library));
  }
  output_of({"dpkg-deb", "--extract", package, scratch_ / "root"});
  const std::string usr = scratch_ / "root/usr/";
  for (const std::string command : kCommands) {
    EXPECT_THAT(output_of({"zcat", fmt::format("{}share/man/man1/{}.1.gz", usr, command)}),
                HasSubstr(".SH EXAMPLES"));
    EXPECT_TRUE(has_file(fmt::format("{}share/bash-completion/completions/{}", usr, command)));
  }
  const Result traced =
      run({usr + "bin/sdt-trace", "--engine", "inprocess", "--count", "-e", "shop:request__done",
           "--", scratch_.copy(build_path("examples/shop")), "25"},
          {.unprivileged = true});
  EXPECT_THAT(traced.out, HasSubstr("25  shop:request__done")) << traced;
}

TEST(Commands, AllAnswerHelpAndVersion) {
  for (const std::string command : kCommands) {
    EXPECT_THAT(output_of({tool(command), "--help"}),
                testing::ContainsRegex("Usage: " + command + ".*Examples:"));
    EXPECT_THAT(output_of({tool(command), "--version"}),
                testing::MatchesRegex(command + " [0-9.]+\n"));
    EXPECT_EQ(run({tool(command), "--no-such-flag"}).status, 2);
  }
}

// What bash offers when Tab is pressed at the `|` of `line`.
std::vector<std::string> completions(std::string line) {
  const auto point = line.find('|');
  line.erase(point, 1);
  const std::string script =
      R"(PATH=$1:$PATH; source "$0"; COMP_LINE=$2 COMP_POINT=$3 COMP_WORDBREAKS=' :'
                                _sdt_complete "${2%% *}"; printf '%s\n' "${COMPREPLY[@]}")";
  return lines(output_of({"bash", "-c", script, source_path("packaging/completion.bash"),
                          build_path("bin"), line, std::to_string(point)}));
}

TEST(Completion, OffersFlagsActionsAndMarkerNames) {
  const std::string shop = build_path("examples/shop");
  EXPECT_THAT(completions("sdt-attach --re|"), ElementsAre("--remove"));
  EXPECT_THAT(completions("sdt-toggle -p 1 o|"), ElementsAre("on", "off"));
  EXPECT_THAT(completions("sdt-list " + shop + " -e shop:c|"), ElementsAre("cart", "checkout"));
  EXPECT_THAT(completions("sdt-trace -e 'shop:a| -- " + shop + " 5"), ElementsAre("shop:add"));
  Child running({shop});
  running.read_line();
  EXPECT_THAT(completions("sdt-toggle -p " + running.pid_text() + " -e s|"),
              testing::Contains("shop:cart"));
}

}  // namespace
}  // namespace sdt::test
