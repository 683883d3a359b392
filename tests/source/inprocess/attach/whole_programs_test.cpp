// Real programs with all their functions and libc's probed, beside the kernel engine.
#include <regex>

#include "base/files.h"
#include "busy_server.h"

namespace sdt::test {
namespace {

constexpr std::size_t kVariableSize = 88;

class WholePrograms : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    scratch_.copy("/lib/x86_64-linux-gnu/libc.so.6", "lib/libc.so.6");
  }

  // Addresses and variables decide what hash tables and allocators do, so both runs get like ones.
  Counts count(const std::string& engine, const Command& probes, const Command& command) {
    const std::string answer = scratch_ / "answer";
    const Command agent = {"LD_PRELOAD=" + build_path("lib/libsdt-agent.so"),
                           "SDT_AGENT=" + std::string(kVariableSize, 'x')};
    const Result result =
        run(Command{"env", "-i"} + (engine == "kernel" ? agent : Command{}) + options_.env +
                Command{"/usr/bin/setarch", "-R", tool("sdt-trace"), "--engine", engine, "--json",
                        "-o", answer, "--count", "--max-probes", "200000", "-e", "a.out::*", "-e",
                        "libc::*"} +
                probes + Command{"--"} + command,
            options_);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.out, output_of(command, options_));
    for (const std::string& line : lines(read_file(answer))) {
      std::smatch skipped;
      if (std::regex_search(line, skipped, kSkipped)) skipped_.insert(skipped[1]);
    }
    return counts_in(read_file(answer));
  }

  void expect_same_counts(const Command& command, const Command& probes = {}) {
    Counts kernel = count("kernel", probes, command);
    Counts ours = count("inprocess", probes, command);
    ASSERT_GT(kernel.size(), 200U);
    std::string differences;
    for (const auto& [probe, hits] : ours) kernel.try_emplace(probe, 0);
    for (const auto& [probe, hits] : kernel) {
      if (ours[probe] != hits && !skipped_.contains(probe) &&
          !std::regex_search(probe, kBeforeConstructors))
        differences += probe + ": " + std::to_string(hits) + " in the kernel, " +
                       std::to_string(ours[probe]) + "\n";
    }
    EXPECT_EQ(differences, "");
  }

  const std::regex kSkipped{R"re("type":"skipped".*"probe":"([^"]*)")re"};
  // The loader runs these before any constructor, and so before the agent.
  const std::regex kBeforeConstructors{
      "^libc:(.*_ifunc|__libc_early_init|__ctype_init|__lll_elision_init|__pthread_tunables_init|"
      "getrlimit):"};
  std::set<std::string> skipped_;
  Scratch scratch_;
  RunOptions options_{.env = {"LD_LIBRARY_PATH=" + scratch_ / "lib", "PYTHONHOME=/usr",
                              "PYTHONHASHSEED=1", "PYTHONMALLOC=malloc"}};
};

TEST_F(WholePrograms, Bash) {
  REQUIRE_FILE("/bin/bash");
  expect_same_counts({scratch_.copy("/bin/bash"), "-c", R"sh(
    trap 'echo signal' USR1
    for word in pear apple fig; do printf '%8s %05.1f\n' "${word^^}" "${#word}"; done
    [[ abc123 =~ ([a-z]+)([0-9]+) ]] && echo "${BASH_REMATCH[2]}"
    eval 'echo $((1 / 0))' 2>&1 || echo failed)sh"});
}

TEST_F(WholePrograms, Python) {
  REQUIRE_FILE("/usr/bin/python3.11");
  expect_same_counts({scratch_.copy("/usr/bin/python3.11"), "-S", "-c",
                      "print(sorted(str(n * n) for n in range(50)))"});
}

TEST_F(WholePrograms, Sqlite) {
  REQUIRE_FILE("/usr/bin/sqlite3");
  scratch_.copy("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0", "lib/libsqlite3.so.0");
  expect_same_counts(
      {scratch_.copy("/usr/bin/sqlite3"), ":memory:",
       "create table t(n); with recursive c(n) as (select 1 union all select n + 1 from c where n "
       "< 200) insert into t select n from c; select n % 7, sum(n), avg(n) from t group by 1"},
      {"-e", "libsqlite3::*"});
}

TEST_F(WholePrograms, AProgramThatThrows) {
  for (const std::string name : {"libstdc++.so.6", "libgcc_s.so.1"})
    scratch_.copy("/lib/x86_64-linux-gnu/" + name, "lib/" + name);
  expect_same_counts({scratch_.copy(fixture("functions/calls"))},
                     {"-e", "libstdc++::*", "-e", "libgcc_s::*"});
}

}  // namespace
}  // namespace sdt::test
