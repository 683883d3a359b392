// Files that change, are loaded twice, or are not what their names say.
#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "source/kernel/tracing.h"

namespace sdt::test {
namespace {

using KernelFiles = KernelTest;

constexpr const char* kOpened = " is being opened for writing";

void overwrite(const std::string& path, const std::string& from) {
  const std::string content = read_file(from);
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  ASSERT_TRUE(write_all(file.get(), content));
}

Texts served(std::initializer_list<const char*> arguments) {
  Texts texts;
  for (const char* each : arguments) texts.push_back(std::string("addon:serve ") + each);
  return texts;
}

TEST_P(EachWay, AFileIsLetGoBeforeItIsOverwritten) {
  const std::string program = copy_kin();
  const auto tracer = start_tracer({"-e", "kin:hit", program});
  overwrite(program, fixture("kernel/mover"));
  Child successor({program, "wait"});
  successor.read_line();
  EXPECT_FALSE(has_breakpoints(successor.pid()));
  const Result result = tracer->finish();
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(contains(result.err, program + kOpened)) << result;
}

TEST_F(KernelFiles, ALibraryThatACommandOverwritesIsLetGoAndTheRestTraced) {
  const std::string library = copy("markers/plugin.so");
  const Result result = trace({"--wait", "-e", "addon:serve", "-e", "kin:hit", "--", "sh", "-c",
                               "$0 open:$1; cat $2 >$1; $0 open:$1 hit:1", copy_kin(), library,
                               fixture("kernel/plugin-lld.so")});
  EXPECT_EQ(events(), (Texts{"addon:serve 1 41", "kin:hit 1"}));
  EXPECT_TRUE(contains(result.err, library + kOpened)) << result;
}

TEST_F(KernelFiles, WithoutALeaseAWriteIsNoticed) {
  const std::string library = copy("markers/plugin.so");
  const UniqueFd writer(::open(library.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  const auto tracer = start_tracer({library});
  ASSERT_TRUE(write_all(writer.get(), "more"));
  EXPECT_TRUE(contains(tracer->finish().err, library + " has been written to"));
}

TEST_F(KernelFiles, ACopyUpByOverlayfsIsWarnedOf) {
  REQUIRE_PROGRAM("unshare");
  // Trying makes a kernel load the module, if it has one.
  run({"unshare", "-m", "mount", "-t", "overlay", "none", scratch_.path()});
  if (!contains(read_file("/proc/filesystems"), "overlay")) GTEST_SKIP() << "needs overlayfs";
  scratch_.copy(fixture("kernel/mover"), "lower/mover");
  const char* script =
      "mkdir upper work merged && mount -t overlay none -o "
      "lowerdir=lower,upperdir=upper,workdir=work "
      "merged && exec merged/mover wait wait";
  Child target({"unshare", "-m", "sh", "-c", script}, {.directory = scratch_.path()});
  target.read_line();
  const auto before = start_tracer({"-p", target.pid_text()});
  EXPECT_FALSE(contains(before->err(), "warning"));
  const std::string merged = "/proc/" + target.pid_text() + "/cwd/merged/mover";
  ASSERT_EQ(::chmod(merged.c_str(), 0700), 0);
  before->await_err("has been copied up by overlayfs");
  interrupt(*before);
  for (const Command& flags : {Command{"-p", target.pid_text()}, Command{merged}}) {
    EXPECT_TRUE(contains(interrupt(*start_tracer(flags)),
                         "process " + target.pid_text() + " gives no events"));
  }
}

TEST_P(EachWay, ACommandThatLoadsALibraryTwice) {
  trace({"--wait", "-e", "addon:serve", "--", copy("kernel/loader-twice"),
         copy("markers/plugin.so")});
  EXPECT_EQ(events(), served({"1 41", "2 41"}));
}

TEST_P(EachWay, AProcessThatHasALibraryTwice) {
  Child target({copy("kernel/loader-twice"), copy("markers/plugin.so")});
  target.read_line();
  auto tracer = start_tracer({"-e", "addon:serve", "-p", target.pid_text()});
  ask(target, "");
  interrupt(*tracer);
  EXPECT_EQ(events(), served({"1 42", "2 42"}));
  EXPECT_EQ(ask(target, ""), "semaphores 0 0");

  tracer = start_tracer({"-e", "addon:serve", "-p", target.pid_text()});
  ask(target, "close");
  interrupt(*tracer);
  EXPECT_EQ(events(), served({"1 44"}));
  EXPECT_EQ(ask(target, ""), "semaphores 0");
}

TEST_F(KernelFiles, AFileThatOldAndNewProcessesHaveTwice) {
  const Command host{copy("kernel/loader-twice"), copy("markers/plugin.so")};
  Child old(host);
  old.read_line();
  const auto tracer = start_tracer({host[1]});
  ask(old, "");
  Child young(host);
  young.read_line();
  interrupt(*tracer);
  EXPECT_EQ(events(), served({"1 42", "2 42", "1 41", "2 41"}));
  for (Child* each : {&old, &young}) EXPECT_EQ(ask(*each, ""), "semaphores 0 0");
}

TEST_F(KernelFiles, MuslsLoaderIsKnownThoughItIsCalledLibc) {
  REQUIRE_FILE(fixture("kernel/loader-musl"));
  REQUIRE_FILE("/lib/ld-musl-x86_64.so.1");
  scratch_.copy(real_path("/lib/ld-musl-x86_64.so.1"), "libc.so");
  const Command command{"--", copy("kernel/loader-musl"), copy("kernel/plugin-musl.so")};
  const RunOptions here{.directory = scratch_.path()};
  Result result = run(tracer(Command{"--wait", "-e", "addon:serve"} + command), here);
  EXPECT_EQ(events(), served({"1 41"})) << result;
  result = run(tracer(Command{"-e", "libc:dlopen:entry"} + command), here);
  EXPECT_EQ(records("event").size(), 1U) << result;
}

}  // namespace
}  // namespace sdt::test
