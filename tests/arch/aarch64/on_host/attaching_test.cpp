// What borrowing a thread must keep on AArch64.
#include <sys/auxv.h>

#include <csignal>

#include "base/files.h"
#include "tracing.h"

namespace sdt::test {
namespace {

TEST(BorrowedThread, KeepsItsScalableVectors) {
  if ((::getauxval(AT_HWCAP) & HWCAP_SVE) == 0) GTEST_SKIP() << "needs SVE";
  const Scratch scratch;
  Child target({copy_fixture(scratch, "vectors")});
  target.await_out("ready");
  const Result result = run({tool("sdt-trace"), "--engine", "inprocess", "--duration", "0.1",
                             "--count", "-e", "a.out:never_called:entry", "-p", target.pid_text()});
  EXPECT_EQ(result.status, 0) << result;
  target.signal(SIGUSR1);
  EXPECT_EQ(target.finish().out, "ready\n0 wrong\n");
}

TEST(StaticProgram, RunsAsACommandWithAllItsFunctionsProbed) {
  const Scratch scratch;
  Child tracer({tool("sdt-trace"), "--engine", "inprocess", "--json", "-o", scratch / "counts",
                "--count", "-e", "a.out::*", "--", copy_fixture(scratch, "static")});
  tracer.send("work thread fork\n");
  Result result = tracer.finish();
  result.out = read_file(scratch / "counts");
  Counts counts = counts_of(result);
  EXPECT_EQ(counts["work:entry"], 9) << result.err;
  EXPECT_EQ(counts["work:return"], 9);
  EXPECT_EQ(counts["__libc_start_main:entry"], 1);
}

}  // namespace
}  // namespace sdt::test
