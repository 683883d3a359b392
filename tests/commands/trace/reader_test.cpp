// A reader of the output that stalls, as `| less` does, costs counted events and nothing else.
#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

constexpr std::uint64_t kFloodedHits = 50001;

// Open for reading, and not read until rest() is called.
class StalledPipe {
 public:
  explicit StalledPipe(std::string path) : path_(std::move(path)) {
    ::mkfifo(path_.c_str(), 0666);
    ::chmod(path_.c_str(), 0666);
    fd_ = UniqueFd(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  // The events that are there, and those that are counted as lost.
  std::pair<std::uint64_t, std::uint64_t> rest() {
    ::fcntl(fd_.get(), F_SETFL, 0);
    FILE* const stream = ::fdopen(::dup(fd_.get()), "r");
    std::pair<std::uint64_t, std::uint64_t> counts;
    for (std::array<char, 8192> line{}; std::fgets(line.data(), line.size(), stream) != nullptr;) {
      const std::string_view text = line.data();
      counts.first += text.starts_with(R"({"type":"event")") ? 1 : 0;
      if (text.starts_with(R"({"type":"lost")"))
        counts.second += Json::parse(text).at("count").get<std::uint64_t>();
    }
    std::fclose(stream);
    return counts;
  }

 private:
  std::string path_;
  UniqueFd fd_;
};

Command flood(const Scratch& scratch) {
  return {"--", scratch.copy(fixture("troubles/troubles")), "flood",
          scratch.copy(fixture("troubles/librelay.so"))};
}

bool is_detached(Child& tracer) {
  return eventually([&] {
    tracer.send("\n");
    return tracer.err().find("enabled=0") != std::string::npos;
  });
}

TEST_P(Questions, AStalledReaderHoldsNoDlopenOrExecAndEveryLossIsCounted) {
  StalledPipe pipe(scratch_ / "pipe");
  Child child(tracer({"-e", "trouble:say", "--json", "-o", pipe.path()}) + flood(scratch_));
  child.await_err("enabled=");
  child.signal(SIGINT);
  const auto [events, lost] = pipe.rest();
  EXPECT_GT(lost, 0);
  EXPECT_EQ(events + lost, kFloodedHits);
  const Result result = child.finish();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, testing::HasSubstr("the output was not read fast enough"));
}

TEST_P(Questions, AStalledReaderOfMessagesHoldsNothingEither) {
  StalledPipe pipe(scratch_ / "pipe");
  // The command keeps the test's standard error, under the number 3.
  const Command redirected = {"sh", "-c", R"(exec "$@" 3>&2 >"$0" 2>&1)", pipe.path()};
  const Command target = flood(scratch_);
  Child child(redirected +
              tracer({"--wait", "-e", "trouble:say", "--json", "--", "sh", "-c",
                      R"(exec "$@" 2>&3)", "sh"}) +
              Command(target.begin() + 1, target.end()));
  child.await_err("enabled=");
  child.signal(SIGINT);
  const auto [events, lost] = pipe.rest();
  EXPECT_EQ(events + lost, kFloodedHits);
}

TEST_P(Questions, OneSigtermDetachesAndEndsThoughNobodyReads) {
  const StalledPipe pipe(scratch_ / "pipe");
  Child child(tracer({"-o", pipe.path()}) + flood(scratch_));
  child.await_err("enabled=1");
  child.signal(SIGTERM);
  EXPECT_TRUE(is_detached(child));
  child.await_err("nobody has read the output");
  EXPECT_EQ(child.finish().status, 1);
}

TEST_P(Questions, ADurationDetachesThoughNobodyReads) {
  StalledPipe pipe(scratch_ / "pipe");
  Child child(tracer({"--duration", "1", "--json", "-o", pipe.path()}) + flood(scratch_));
  EXPECT_TRUE(is_detached(child));
  child.await_err("waiting for the output to be read");
  EXPECT_GT(pipe.rest().first, 0);
  EXPECT_EQ(child.finish().status, 0);
}

}  // namespace
}  // namespace sdt::test
