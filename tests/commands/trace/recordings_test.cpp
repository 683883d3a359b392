// --record and --from.
#include <sys/stat.h>

#include <csignal>
#include <random>

#include "base/files.h"
#include "commands/trace/traced_shop.h"
#include "support/terminal.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Result replay(const std::string& recording, const Command& flags) {
  return run(Command{tool("sdt-trace"), "--from", recording} + flags);
}

std::uint64_t total_count(const Result& result) {
  std::uint64_t total = 0;
  for (const Json& row : records(result, "count")) total += row["count"].get<std::uint64_t>();
  return total;
}

TEST_P(Questions, ARecordingGivesTheVeryEventsOfItsRunAfterTheProgramIsGone) {
  const std::string recording = scratch_ / "shop.sdt";
  for (const char* scene : {"kinds", "strings", "stacks"}) {
    const Result live = ask({"--record", recording, "--stack", "--json"}, scene);
    output_of({"mv", shop_, shop_ + ".gone"});
    EXPECT_EQ(records(replay(recording, {"--stack", "--json"}), "event"), records(live, "event"));
    EXPECT_THAT(records(live, "event"), Not(IsEmpty()));
    output_of({"mv", shop_ + ".gone", shop_});
  }
}

TEST_P(Questions, ARecordingPrintsNothingAndIsReadableByItsOwnerAlone) {
  const std::string recording = scratch_ / "shop.sdt";
  for (const bool exists : {false, true}) {
    if (exists) ::chmod(recording.c_str(), 0666);
    EXPECT_EQ(ask({"--record", recording}, "requests").out, "");
    struct stat status {};
    ASSERT_EQ(::stat(recording.c_str(), &status), 0);
    EXPECT_EQ(status.st_mode & 0777, 0600U) << exists;
  }
}

TEST_P(Questions, ARecordingPairsItsHitsLater) {
  const std::string recording = scratch_ / "shop.sdt";
  output_of(on_shop({"-e", "shop:job*", "--record", recording}, "jobs"));
  const Result slow = replay(recording, {"-e", "shop:job__start", "--latency", "job__done",
                                         "--where", "duration >= 50ms && status == 0", "--json"});
  EXPECT_EQ(column(records(slow, "event"), "/args/name"), R"(["outer"])");
  EXPECT_EQ(column(records(slow, "lost"), "/reason"), R"(["unended","unstarted"])");
}

TEST_P(Questions, WhatWasNotRecordedIsRefusedWithTheFlagThatRecordsIt) {
  const std::string recording = scratch_ / "shop.sdt";
  output_of(on_shop({"-e", "shop:request", "--where", "bytes > 0", "--show", "url=path",
                     "--string-size", "64", "--record", recording},
                    "requests"));
  const Result counted = replay(recording, {"--by", "url", "--json"});
  EXPECT_EQ(column(records(counted, "count"), "/count"), "[3,1,1]");
  EXPECT_THAT(counted.err, HasSubstr("holds only what passed --where 'bytes > 0'"));
  const std::pair<Command, const char*> cases[] = {
      {{"--sum", "bytes"}, "record again with --show bytes"},
      {{"--stack"}, "record again with --stack"},
      {{"-e", "shop:close"}, "record again with -e 'shop:close'"},
      {{"--string-size", "65"}, "record again with --string-size 65"},
      {{"--wait"}, "give it when you record"},
      {{"--record", recording}, "shop.sdt"}};
  for (const auto& [flags, message] : cases) {
    const Result result = replay(recording, flags);
    EXPECT_NE(result.status, 0) << message;
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_EQ(result.out, "");
  }
  EXPECT_EQ(total_count(replay(recording, {"--count", "--json"})), 5U);
}

TEST_P(Questions, ARecordingWhoseWriterWasKilledHasAllButItsLastSecond) {
  const std::string recording = scratch_ / "shop.sdt";
  Child child(on_shop({"--record", recording}, "lines"));
  child.send("one\n");
  child.await_err("served one");
  ASSERT_TRUE(
      eventually([&] { return replay(recording, {}).out.find("one") != std::string::npos; }));
  child.signal(SIGKILL);
  child.finish();
  const Result result = replay(recording, {"--count", "--json"});
  EXPECT_EQ(total_count(result), 1U);
  EXPECT_THAT(result.err, HasSubstr("is cut short"));
}

TEST_P(Questions, AFullDiskEndsARecordingAndLeavesWhatFitted) {
  REQUIRE_ROOT();
  const std::string script =
      R"(mkdir "$0" && mount -t tmpfs -o size=64k,mode=777 small "$0" && "$@"; s=$?; cp "$0"/* "$0.sdt"; exit $s)";
  const std::string disk = scratch_ / "disk";
  Child child(Command{"unshare", "-m", "sh", "-c", script, disk} +
              on_shop({"--record", disk + "/shop.sdt"}, "lines"));
  child.send("first\n");
  std::mt19937_64 random(1);
  ::sleep(2);  // longer than a chunk stays in memory
  for (int i = 0; i < 20'000 && child.err().find("No space") == std::string::npos; i += 100) {
    std::string input;
    for (int j = 0; j < 100; ++j) input += std::to_string(random()) + "\n";
    child.send(input);
  }
  const Result recorded = child.finish();
  EXPECT_EQ(recorded.status, 1);
  EXPECT_THAT(recorded.err, HasSubstr("No space left"));
  const Result result = replay(disk + ".sdt", {});
  EXPECT_THAT(result.out, HasSubstr("first"));
  EXPECT_THAT(result.err, HasSubstr("its disk was full"));
}

// Of two million hits, in several chunks.
class LongRecording : public testing::Test {
 protected:
  void SetUp() override {
    const std::string shop = scratch_.copy(fixture("questions/shop"));
    output_of({tool("sdt-trace"), "--engine", "inprocess", "-e", "shop:rush", "--record", path_,
               "--", shop, "rush"});
    bytes_ = read_file(path_);
  }
  [[nodiscard]] Result count_in(const std::string& bytes) const {
    return replay(scratch_.write("changed.sdt", bytes), {"--count", "--json"});
  }

  static constexpr std::uint64_t kHits = 2'000'000;
  Scratch scratch_;
  std::string path_ = scratch_ / "rush.sdt";
  std::string bytes_;
};

TEST_F(LongRecording, IsWholeAndCompact) {
  const Result result = count_in(bytes_);
  EXPECT_EQ(total_count(result), kHits);
  EXPECT_EQ(result.err, "");
  EXPECT_LE(bytes_.size(), 12 * kHits);
}

TEST_F(LongRecording, ReadsUpToACutAndSaysSo) {
  const Result result = count_in(bytes_.substr(0, bytes_.size() / 2));
  EXPECT_THAT(total_count(result), testing::AllOf(testing::Gt(0U), testing::Lt(kHits)));
  EXPECT_THAT(column(records(result, "warning"), "/message"), HasSubstr("is cut short"));
  EXPECT_THAT(count_in(bytes_.substr(0, 20)).err, HasSubstr("before the names of its probes"));
}

TEST_F(LongRecording, LosesOnlyTheChunkThatIsDamaged) {
  bytes_[bytes_.size() / 2] ^= 1;
  const Result result = count_in(bytes_);
  EXPECT_THAT(total_count(result), testing::AllOf(testing::Gt(kHits * 3 / 4), testing::Lt(kHits)));
  EXPECT_THAT(result.err, HasSubstr("is damaged in 1 place"));
}

TEST_F(LongRecording, ShowsItsProgressOnlyOnATerminal) {
  Terminal terminal;
  output_of(terminal.controlling({tool("sdt-trace"), "--from", path_, "--count"}, "2>&3"));
  EXPECT_THAT(terminal.shown(), HasSubstr("% of " + path_));
}

const std::string kVersion1 = source_path("fixtures/recordings/version1.sdt");

TEST(Recordings, OfAnotherKindAreRefused) {
  const Scratch scratch;
  std::string newer = read_file(kVersion1);
  newer[8] = 99;
  const std::pair<std::string, const char*> cases[] = {
      {newer, "it has format 99"},
      {"", "it is empty"},
      {"{\"type\":\"header\"}\n", "not a recording"}};
  for (const auto& [bytes, message] : cases) {
    const Result result = replay(scratch.write("other.sdt", bytes), {});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST(Recordings, AreNoFileToTrace) {
  EXPECT_THAT(run({tool("sdt-trace"), kVersion1}).err, HasSubstr("read it with --from"));
}

TEST(Recordings, OfVersion1OpenWhole) {
  const Result result = replay(kVersion1, {"--stack", "--json"});
  EXPECT_EQ(records(result, "event"),
            records(read_file(source_path("fixtures/recordings/version1.json")), "event"));
  EXPECT_EQ(total_count(replay(kVersion1, {"-e", "shop:job_start:entry", "--latency", "return",
                                           "--count", "--json"})),
            4U);
  EXPECT_THAT(output_of({tool("sdt-list"), kVersion1}), HasSubstr("job__start"));
}

// The one above is of x86-64, and both tests run on both processors.
TEST(Recordings, OfAArch64OpenWhole) {
  const std::string stem = source_path("fixtures/recordings/version1-aarch64");
  const auto events = records(replay(stem + ".sdt", {"--stack", "--json"}), "event");
  EXPECT_EQ(events.size(), 16U);
  EXPECT_EQ(events, records(read_file(stem + ".json"), "event"));
}

}  // namespace
}  // namespace sdt::test
