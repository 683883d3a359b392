// Other users, other tools, and machines that are set up in unusual ways.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <atomic>
#include <thread>

#include "base/files.h"
#include "process/semaphores.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

class Surroundings : public testing::Test {
 protected:
  Scratch scratch_;
  std::string program_ = scratch_.copy(fixture("troubles/troubles"));
};

TEST_F(Surroundings, ACommandRunsAsTheUserNamed) {
  REQUIRE_ROOT();
  const std::string tracer = scratch_.copy_tool("sdt-trace");
  for (const char* engine : {"kernel", "inprocess"}) {
    for (const char* user : {"nobody", "65534"}) {
      EXPECT_THAT(output_of({tracer, "--engine", engine, "--user", user, "--", program_, "who"}),
                  HasSubstr(R"(text="65534 65534 1 nobody")"));
    }
  }
}

TEST_F(Surroundings, SoDoesTheLoaderThatItChooses) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("gcc");
  const std::string loader = scratch_.write("ld-own", "#!/bin/sh\necho run as $(id -u)\nexit 1\n");
  output_of({"chmod", "755", loader});
  output_of({"gcc", "-Wl,--dynamic-linker=" + loader, "-o", scratch_ / "app",
             scratch_.write("app.c", "int main(void) { return 0; }")});
  EXPECT_THAT(run({tool("sdt-trace"), "--user", "nobody", "-e", "a:b", "--", scratch_ / "app"}).err,
              HasSubstr("run as 65534"));
}

TEST_F(Surroundings, AUserThatCannotBeHadIsRefused) {
  const std::string tracer = scratch_.copy_tool("sdt-trace");
  const std::pair<Command, const char*> cases[] = {
      {{"--user", "no-such-user", "--", program_}, "there is no user 'no-such-user'"},
      {{"--user", "root", "--", program_}, "only root can run a command as 'root'"},
      {{"--user", "root", program_}, "applies only to a command"}};
  for (const auto& [flags, message] : cases) {
    EXPECT_THAT(run(Command{tracer} + flags, {.unprivileged = true}).err, HasSubstr(message));
  }
}

TEST_F(Surroundings, AMissingOrForeignProcIsNamed) {
  REQUIRE_ROOT();
  const std::pair<Command, const char*> places[] = {
      {{"unshare", "--mount", "sh", "-c", R"(mount -t tmpfs none /proc && exec "$@")", "sh"},
       "/proc: it is not mounted"},
      {{"unshare", "--pid", "--fork"}, "/proc: it shows the processes of another pid namespace"}};
  // In both places the number is that of the shell itself.
  const auto on_itself = [](const Command& command) {
    return Command{"sh", "-c", R"("$@" -p $$; exit)", "sh"} + command;
  };
  const Command commands[] = {
      {tool("sdt-trace"), "--engine", "kernel", "--", program_, "say", "a"},
      {tool("sdt-trace"), "--engine", "inprocess", "--", program_, "say", "a"},
      on_itself({tool("sdt-list")}),
      on_itself({tool("sdt-toggle"), "status"})};
  for (const auto& [place, message] : places) {
    for (const Command& command : commands) {
      const Result result = run(place + command);
      EXPECT_EQ(result.status, 1) << result;
      EXPECT_THAT(result.err, HasSubstr(message));
    }
    EXPECT_THAT(output_of(place + Command{tool("sdt-list"), program_}), HasSubstr("trouble"));
  }
}

TEST_F(Surroundings, MemoryIsBoundedForTheTracerButNotForItsCommandOrByTheSizeOfAFile) {
  if (output_of({"sh", "-c", "ulimit -d"}) != "unlimited\n") GTEST_SKIP() << "needs no ulimit -d";
  const auto limits = lines(output_of(
      {tool("sdt-trace"), "--engine", "inprocess", "--wait", "-e", "a:b", "--", "sh", "-c",
       "ulimit -d; awk '/Max data size/ { print int($4 / 2^30) }' /proc/$PPID/limits"}));
  EXPECT_THAT(limits, testing::ElementsAre("unlimited", "4"));
  output_of({"truncate", "--size=6G", program_});
  EXPECT_THAT(output_of({tool("sdt-list"), program_}), HasSubstr("trouble"));
}

TEST(SemaphoreBits, OfSeveralToolsAreNeverLost) {
  static volatile std::uint16_t semaphore = 0;
  const RuntimeAddr address{reinterpret_cast<std::uintptr_t>(&semaphore)};
  std::atomic<int> lost = 0;
  const auto flip = [&](SemaphoreBit bit) {
    const ProcessMemory memory(Pid{::getpid()}, ProcessMemory::Access::read_write);
    bool was_on = false;
    for (int i = 0; i < 20000; ++i, was_on = !was_on) {
      if (((semaphore & static_cast<unsigned>(bit)) != 0) != was_on) ++lost;
      set_semaphore_bit(memory, address, bit, !was_on);
    }
  };
  std::thread other(flip, SemaphoreBit::toggle);
  flip(SemaphoreBit::trace);
  other.join();
  EXPECT_EQ(lost, 0);
}

// A shared mapping is refused as every read-only one is under proc_mem.force_override=never.
TEST_F(Surroundings, AKernelThatForbidsWritingToCodeIsNamed) {
  const UniqueFd file = open_regular_file(program_);
  void* const page = ::mmap(nullptr, 1, PROT_READ, MAP_SHARED, file.get(), 0);
  const ProcessMemory memory(Pid{::getpid()}, ProcessMemory::Access::read_write);
  EXPECT_THAT(
      [&] { memory.write(RuntimeAddr{reinterpret_cast<std::uintptr_t>(page)}, as_bytes("x")); },
      testing::ThrowsMessage<Error>(HasSubstr("proc_mem.force_override")));
  ::munmap(page, 1);
}

}  // namespace
}  // namespace sdt::test
