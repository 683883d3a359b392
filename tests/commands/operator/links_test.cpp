// Root writes into directories that another user controls, and cannot be led elsewhere.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/files.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

constexpr uid_t kNobody = 65534;

class ForeignLinks : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    ASSERT_EQ(::mkdir(home_.c_str(), 0755), 0);
    ASSERT_EQ(::chown(home_.c_str(), kNobody, kNobody), 0);
    ASSERT_EQ(::chmod(scratch_.path().c_str(), 01777), 0);
  }

  static std::string link_of_nobody(const std::string& target, const std::string& path) {
    output_of({"ln", "-sfn", target, path}, {.unprivileged = true});
    return path;
  }

  [[nodiscard]] std::vector<Command> writers_to(const std::string& path) const {
    const auto trace = [&](const char* flag) {
      return Command{tool("sdt-trace"), "--engine", "inprocess", "--count", flag, path, "--",
                     program_,          "say",      "a"};
    };
    return {trace("-o"),
            trace("--timeline"),
            trace("--prometheus"),
            {tool("sdt-dtrace"), "-h", "-s", provider_, "-o", path}};
  }

  void expect_refusals(const std::string& path, const std::string& cause) const {
    for (const Command& command : writers_to(path)) {
      const Result result = run(command);
      EXPECT_EQ(result.status, 1) << result;
      EXPECT_THAT(result.err, HasSubstr(cause));
      EXPECT_EQ(read_file(victim_), "kept") << result;
      EXPECT_THAT(directory_entries(scratch_ / "etc"), testing::ElementsAre("victim"));
    }
  }

  Scratch scratch_;
  std::string home_ = scratch_ / "home";
  std::string victim_ = scratch_.write("etc/victim", "kept");
  std::string program_ = scratch_.copy(fixture("troubles/troubles"));
  std::string provider_ = scratch_.write("shop.d", "provider shop { probe open(); };");
};

TEST_F(ForeignLinks, AreNotFollowedToWhatTheirOwnerLacks) {
  const std::string cause = "is a symbolic link of user 65534";
  expect_refusals(link_of_nobody(victim_, scratch_ / "in-sticky.prom"), cause);
  expect_refusals(link_of_nobody(victim_, home_ + "/at-home.prom"), cause);
  expect_refusals(link_of_nobody(scratch_ / "etc/new", home_ + "/dangling.prom"), cause);
  expect_refusals(link_of_nobody(scratch_ / "etc", home_ + "/directory") + "/new.prom", cause);
  ASSERT_EQ(::symlink((home_ + "/at-home.prom").c_str(), (scratch_ / "ours.prom").c_str()), 0);
  expect_refusals(scratch_ / "ours.prom", cause);
}

TEST_F(ForeignLinks, AreFollowedToTheirOwnersFiles) {
  const std::string file = home_ + "/file";
  for (const Command& command : writers_to(link_of_nobody("file", home_ + "/link.prom"))) {
    output_of({"truncate", "--size=0", file}, {.unprivileged = true});
    output_of(command);
    struct stat status {};
    ASSERT_EQ(::stat(file.c_str(), &status), 0);
    EXPECT_GT(status.st_size, 0);
    EXPECT_EQ(status.st_uid, kNobody);
  }
}

TEST_F(ForeignLinks, AHardLinkLeadsNowhereEither) {
  const std::string path = home_ + "/hard.prom";
  for (const Command& command : writers_to(path)) {
    ::unlink(path.c_str());
    ASSERT_EQ(::link(victim_.c_str(), path.c_str()), 0);
    const Result result = run(command);
    EXPECT_EQ(read_file(victim_), "kept") << result;
  }
}

TEST_F(ForeignLinks, OneThatComesDuringALongRunIsNotFollowed) {
  const std::string path = home_ + "/late.prom";
  Child child(
      {tool("sdt-trace"), "--engine", "inprocess", "--prometheus", path, "--", program_, "wait"});
  child.await_err("enabled=1");
  link_of_nobody(victim_, path);
  EXPECT_EQ(child.finish().status, 1);
  EXPECT_EQ(read_file(victim_), "kept");
}

TEST_F(ForeignLinks, DoNotChooseWhichFileGetsAnotherEdition) {
  REQUIRE_PROGRAM("gcc");
  const std::string program = scratch_ / "etc/program";
  output_of({tool("sdt-edition"), "build", "--march", "x86-64,x86-64-v2", "-o", program, "--",
             "gcc", scratch_.write("main.c", "int main(void) { return 0; }")});
  const std::string before = read_file(program);
  const Result result = run({tool("sdt-edition"), "apply", "--edition", "x86-64-v2",
                             link_of_nobody(program, home_ + "/program")});
  EXPECT_THAT(result.err, HasSubstr("is a symbolic link of user 65534"));
  EXPECT_EQ(read_file(program), before);
}

}  // namespace
}  // namespace sdt::test
