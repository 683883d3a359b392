// The flight recorder: --last, --trigger and --max-snapshots.
#include <csignal>
#include <map>

#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

const RunOptions kAsOwner{.unprivileged = true};

Result read_snapshot(const std::string& path, const Command& flags = {}) {
  return run(Command{tool("sdt-trace"), "--from", path, "--json"} + flags);
}

void expect_schema(const Scratch& scratch, const Json& line) {
  if (!has_program("/usr/bin/python3")) return;
  output_of({"/usr/bin/python3", "-m", "jsonschema", "-i", scratch.write("line.json", line.dump()),
             source_path("schemas/sdt-trace.schema.json")});
}

// By thread: each tick is whole, and follows the one before.
std::map<int, std::vector<long>> unbroken_ticks(const Result& result) {
  std::map<int, std::vector<long>> threads;
  std::map<int, long> briefs;
  for (const Json& event : records(result, "event")) {
    const long n = event["args"]["n"];
    if (event["probe"] == "spiky:brief") {
      const auto [last, is_first] = briefs.try_emplace(event["tid"], n - 1);
      EXPECT_EQ(std::exchange(last->second, n), n - 1);
      continue;
    }
    std::vector<long>& ticks = threads[event["tid"]];
    EXPECT_EQ(event["args"]["arg2"], 7 * n);
    EXPECT_EQ(event["args"]["text"], "tick " + std::to_string(n));
    EXPECT_EQ(n, ticks.empty() ? n : ticks.back() + 1);
    ticks.push_back(n);
    if (testing::Test::HasFailure()) break;
  }
  return threads;
}

const Command kTicks = {"-e", "spiky:tick", "-e", "spiky:brief"};

TEST_P(Questions, ASnapshotShowsWhatTheLocksHolderDidDuringTheSlowRequest) {
  Child server({scratch_.copy(fixture("questions/spiky")), "server"}, kAsOwner);
  server.await_out("ready");
  const std::string path = scratch_ / "spike.sdt";
  Child catcher(tracer({"-e",
                        "spiky:serve:*",
                        "-e",
                        "spiky:compact_table:*",
                        "-e",
                        "spiky:flush_page:*",
                        "--record",
                        path,
                        "--last",
                        "5ms",
                        "--and",
                        "-e",
                        "spiky:serve:entry",
                        "--latency",
                        "return",
                        "--where",
                        "duration > 55ms",
                        "--trigger",
                        "--json",
                        "-p",
                        server.pid_text()}));
  catcher.await_out(R"("type":"snapshot")");
  catcher.signal(SIGINT);
  const Result caught = catcher.finish();
  const Json slow = records(caught, "event").at(0);
  const Json snapshot = records(caught, "snapshot").at(0);
  EXPECT_EQ(snapshot["file"], path);
  EXPECT_EQ(snapshot["reason"], "trigger");
  EXPECT_EQ(
      column(snapshot["threads"], "/since"),
      Json::array({slow["time"].get<long>() - 5'000'000, slow["time"].get<long>() - 5'000'000})
          .dump());
  expect_schema(scratch_, snapshot);

  const Result calls = read_snapshot(path, {"--tree", "--events"});
  EXPECT_EQ(records(calls, "snapshot").at(0), snapshot);
  const Json mark = records(calls, "event").at(0);
  EXPECT_EQ(mark["probe"], "sdt:trigger");
  EXPECT_EQ(mark["args"].dump(),
            Json({{"cause", "spiky:serve:entry"}, {"took", slow["duration"]}}).dump());
  EXPECT_EQ(mark["tid"], slow["tid"]);
  std::vector<Json> holder = records(calls, "leave");
  std::erase_if(holder, [&](const Json& call) {
    return call["tid"] == slow["tid"] || call["time"] > mark["time"] ||
           call["call"] != "spiky:flush_page";
  });
  ASSERT_EQ(column(holder, "/depth"), "[1,1,1]");
  EXPECT_GT(holder[2]["time"], slow["time"]);
  EXPECT_EQ(server.finish().status, 0);
}

TEST_P(Questions, ASnapshotEndsWithTheLastHitBeforeSigkillAndKeepsEndedThreads) {
  const std::string program = scratch_.copy(fixture("questions/spiky"));
  const std::string path = scratch_ / "crash.sdt";
  const Command flags = kTicks + Command{"--record", path, "--last", "1MiB"};
  EXPECT_EQ(run(tracer(flags + Command{"--", program, "die", "100"})).status, 128 + SIGKILL);
  auto threads = unbroken_ticks(read_snapshot(path));
  ASSERT_EQ(threads.size(), 2U);
  EXPECT_EQ(threads.begin()->second.size() + threads.rbegin()->second.size(), 103U);

  run(tracer(kTicks + Command{"--record", path, "--last", "10ms", "--", program, "die", "100"}));
  EXPECT_EQ(records(read_snapshot(path), "event").back()["args"]["n"], 99);

  Child victim({program, "die", "30000"}, kAsOwner);
  victim.await_out("ready");
  Child watcher(tracer(flags + Command{"-p", victim.pid_text()}));
  watcher.await_err("tracing");
  victim.send("\n");
  EXPECT_THAT(watcher.finish().err, HasSubstr("taken when SIGKILL killed the target"));
  const Result hits = read_snapshot(path);
  const std::vector<long> ticks = unbroken_ticks(hits)[victim.pid()];
  ASSERT_THAT(ticks.size(), testing::AllOf(testing::Gt(4000U), testing::Lt(20000U)));
  EXPECT_EQ(ticks.back(), 29999);
  const Json snapshot = records(hits, "snapshot").at(0);
  EXPECT_EQ(snapshot["signal"], "SIGKILL");
  for (const Json& event : records(hits, "event")) {
    if (event["tid"] != victim.pid()) continue;
    EXPECT_NEAR(snapshot["threads"][0]["since"].get<double>(), event["time"].get<double>(), 5e7);
    break;
  }
}

TEST(Snapshots, HaveNoTornRecordWhileThreadsOverwriteTheRing) {
  const Scratch scratch;
  Child tracer(Command{tool("sdt-trace"), "--engine", "inprocess"} + kTicks +
               Command{"--record", scratch / "race.sdt", "--last", "256KiB", "--",
                       scratch.copy(fixture("questions/spiky")), "race"});
  tracer.await_out("ready");
  std::size_t hits = 0;
  for (int number = 1; number <= 10; ++number) {
    const std::string path =
        scratch / (number == 1 ? "race.sdt" : "race-" + std::to_string(number) + ".sdt");
    tracer.signal(SIGUSR1);
    tracer.await_err(path + ", taken at SIGUSR1");
    for (const auto& [tid, ticks] : unbroken_ticks(read_snapshot(path))) hits += ticks.size();
  }
  EXPECT_GT(hits, 5000U);
  EXPECT_THAT(tracer.finish().err, HasSubstr("--max-snapshots: the limit of 10"));
  EXPECT_EQ(directory_entries(scratch.path()).size(), 11U);
}

TEST(Snapshots, HoldACallInSixteenBytes) {
  const Scratch scratch;
  Child tracer({tool("sdt-trace"), "--engine", "inprocess", "-e", "spiky:hot:*", "--show", "",
                "--record", scratch / "calls.sdt", "--last", "1MiB", "--",
                scratch.copy(fixture("questions/spiky")), "burn"});
  tracer.await_out("ready");
  ::usleep(200'000);
  ASSERT_EQ(tracer.finish().status, 0);
  const auto calls = records(read_snapshot(scratch / "calls.sdt", {"--tree"}), "node");
  EXPECT_NEAR(calls.at(0)["count"].get<double>(), 0x1p20 / 16, 3000);
}

long resident_kilobytes(const Child& child) {
  const std::string status = read_file("/proc/" + child.pid_text() + "/status");
  return std::stol(status.substr(status.find("VmRSS:") + 6));
}

// The full run takes ten minutes.
TEST(Snapshots, OfAThousandTriggersStayWithinTheirMemoryAndFiles) {
  const Scratch scratch;
  const std::size_t most = wants_full_matrix() ? 700 : 3;
  Child tracer({tool("sdt-trace"),
                "--engine",
                "inprocess",
                "-e",
                "spiky:tick",
                "--record",
                scratch / "alarm.sdt",
                "--last",
                "1MiB",
                "--and",
                "-e",
                "spiky:alarm",
                "--trigger",
                "--json",
                "-o",
                scratch / "alarms",
                "--max-snapshots",
                std::to_string(most),
                "--",
                scratch.copy(fixture("questions/spiky")),
                "alarms",
                wants_full_matrix() ? "600000" : "1000"});
  const auto await = [&](const char* word) {
    return eventually([&] { return tracer.out().find(word) != std::string::npos; }, 600);
  };
  ASSERT_TRUE(await("half"));
  const long half_way = resident_kilobytes(tracer);
  ASSERT_TRUE(await("done"));
  EXPECT_LT(resident_kilobytes(tracer), half_way + 8000);
  EXPECT_EQ(tracer.finish().status, 0);
  const std::string printed = read_file(scratch / "alarms");
  EXPECT_EQ(records(printed, "event").size(), 1000U);
  const auto snapshots = records(printed, "snapshot");
  ASSERT_EQ(snapshots.size(), most);
  EXPECT_EQ(directory_entries(scratch.path()).size(), most + 2);
  EXPECT_GE(snapshots[2]["triggers"], wants_full_matrix() ? 1 : 2);
}

TEST(Snapshots, WrongFlagsAreRefusedWithTheRemedy) {
  const Scratch scratch;
  const std::string path = scratch / "never.sdt";
  const std::pair<Command, const char*> cases[] = {
      {{"--last", "1MiB"}, "add --record"},
      {{"--record", path, "--last", "64"}, "64MiB, 50ms"},
      {{"--record", path, "--last", "2GiB"}, "64KiB to 1GiB"},
      {{"--trigger"}, "--last 50ms"},
      {{"--record", path, "--last", "1s", "--max-snapshots", "0"}, "1 or more"},
      {{"--record", path, "--last", "1s", "--and", "--count", "--trigger"}, "single hits or pairs"},
      {{"--record", path, "--last", "1s", "--and", "--count", "-o", scratch / "never-2.sdt"},
       "already reads or writes"},
      {{"--budget", "100"}, "such as 5"},
      {{"--flame", path}, "--stack or --tree"}};
  for (const auto& [flags, remedy] : cases) {
    const Result result = run(Command{tool("sdt-trace"), "--engine", "inprocess"} + flags +
                              Command{"--", fixture("questions/spiky"), "ticks", "1"});
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(remedy));
  }
  EXPECT_THAT(directory_entries(scratch.path()), testing::IsEmpty());
}

}  // namespace
}  // namespace sdt::test
