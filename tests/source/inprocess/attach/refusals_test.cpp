#include <cstdlib>
#include <fstream>

#include "base/files.h"
#include "busy_server.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

class Refusals : public BusyServer {
 protected:
  void expect_refusal(const std::string& cause, const std::string& remedy) {
    const Result result = run(tracer(kWorkByLabel), kAsOwner);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr(cause), HasSubstr(remedy)));
    EXPECT_EQ(ask("work"), "0");
    if (!is_root()) return;
    EXPECT_EQ(traces_left_in(server_->pid()), "");
  }
};

TEST_F(Refusals, AProcessThatIsNotDumpable) {
  start();
  ask("undumpable");
  expect_refusal("not dumpable", "PR_SET_DUMPABLE, 1");
}

TEST_F(Refusals, AProcessOfAnotherUser) {
  REQUIRE_ROOT();
  server_.emplace(Command{program_});
  ask("ready");
  expect_refusal("another user", "as that user");
}

TEST_F(Refusals, AProcessWithASeccompFilter) {
  start();
  ASSERT_EQ(ask("filter"), "0");
  expect_refusal("seccomp filter", "start it under sdt-trace");
}

TEST_F(Refusals, AProcessThatADebuggerHolds) {
  REQUIRE_PROGRAM("gdb");
  start();
  Child debugger({"gdb", "-nx", "-q", "-iex", "set debuginfod enabled off", "-p",
                  server_->pid_text(), "-ex", "echo held\\n"});
  debugger.await_out("held");
  EXPECT_THAT(run(tracer(kWorkByLabel), kAsOwner).err,
              HasSubstr("gdb (pid " + debugger.pid_text() + ") traces it already"));
  debugger.finish();
  EXPECT_EQ(ask("work"), "0");
}

TEST_F(Refusals, AGoProgram) {
  REQUIRE_PROGRAM("go");
  const std::string program = scratch_ / "sleeper";
  output_of({"go", "build", "-o", program, source_path("fixtures/questions/sleeper.go")},
            {.env = {"GOCACHE=" + scratch_ / "cache", "CGO_ENABLED=0"}});
  const Result result = run({tracer_, "-e", "sleeper:main.handle:entry", "--", program}, kAsOwner);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr("Go's stacks"), HasSubstr("--engine kernel")));
}

// It changes a setting of the kernel, so it exists only in a guest.
class Yama : public Refusals {
 public:
  void TestBody() override {
    const auto set_scope = [](int scope) {
      std::ofstream("/proc/sys/kernel/yama/ptrace_scope") << scope;
    };
    start();
    set_scope(1);
    expect_refusal("ptrace_scope is 1", "PR_SET_PTRACER");
    EXPECT_EQ(ask("welcome"), "0");
    const auto tracer = attach(kWorkByLabel);
    ask("work");
    EXPECT_EQ(detach(*tracer), (Counts{{"busy:work:entry main", 3}}));
    set_scope(0);
  }
};

[[maybe_unused]] const bool kHasYama =
    std::getenv("SDT_IN_VM") != nullptr &&
    testing::RegisterTest("Yama", "IsNamedAndItsRemedyWorks", nullptr, nullptr, __FILE__, __LINE__,
                          []() -> Refusals* { return new Yama; }) != nullptr;

}  // namespace
}  // namespace sdt::test
