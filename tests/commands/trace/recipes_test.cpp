// The commands of docs/recipes.md, on copies of Debian's binaries.
#include <csignal>

#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

constexpr const char* kPython = "/usr/bin/python3.11";
constexpr const char* kCxxRuntime = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6";
const std::string kPostgresHome = "/usr/lib/postgresql/15";

TEST_P(Questions, TheMostCalledPythonFunctions) {
  REQUIRE_FILE(kPython);
  const std::string script = scratch_.write(
      "fib.py", "def fib(n):\n  return n if n < 2 else fib(n-1) + fib(n-2)\nfib(10)");
  const Result result = run(tracer({"-e", "python:function__return", "--count", "--by", "func",
                                    "--", scratch_.copy(kPython), "-S", script}),
                            {.env = {"PYTHONHOME=/usr"}});
  EXPECT_THAT(result.out, testing::ContainsRegex(" 177  python:function__return  fib\n")) << result;
}

TEST_P(Questions, WhoThrowsWhichException) {
  REQUIRE_FILE(kCxxRuntime);
  scratch_.copy(kCxxRuntime, "lib/libstdc++.so.6");
  const std::string thrower = scratch_.copy(fixture("questions/thrower"));
  const auto trace = [&](const Command& flags) {
    return run(tracer(Command{"-e", "libstdcxx:throw"} + flags + Command{"--", thrower}));
  };
  const auto thrown = records(trace({"--stack", "--json"}), "event");
  ASSERT_EQ(column(thrown, "/args/type"), R"(["shop::SoldOut<long>","std::out_of_range","int"])");
  for (const Json& event : thrown) {
    EXPECT_THAT(column(event.at("stack"), "/function"),
                testing::ContainsRegex("__cxa_throw.*shop::reserve.*shop::checkout.*main"));
  }
  EXPECT_THAT(trace({"--by", "type", "--where", "type ~ 'std::*'"}).out,
              testing::EndsWith("TYPE\n    1  libstdcxx:throw  std::out_of_range\n"));
}

TEST(Recipes, LeaksByEveryWayToAllocate) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("gcc");
  const Scratch scratch;
  output_of({"gcc", "-w", "-o", scratch / "app", scratch.write("app.c", R"(
    #include <stdlib.h>
    int main() {
      void* volatile none = NULL;
      free(malloc(1)), free(calloc(2, 1)), free(realloc(malloc(3), 4000)), malloc(-1);
      malloc(10), realloc(none, 100), calloc(5, 7), realloc(malloc(5), 9000);
    })")});
  const Command open = {"--latency", "libc:free:entry", "--latency", "libc:realloc:entry",
                        "--match",   "retval=arg1",     "--open",    "--json"};
  const Result result = run(Command{tool("sdt-trace"), "-e", "libc:malloc:return", "--where",
                                    "retval", "--sum", "entry.arg1"} +
                            open +
                            Command{"--and", "-e", "libc:calloc:return", "--where", "retval",
                                    "--sum", "entry.arg1*entry.arg2"} +
                            open +
                            Command{"--and", "-e", "libc:realloc:return", "--where",
                                    "retval && entry.arg1", "--sum", "entry.arg2"} +
                            open + Command{"--", scratch / "app"});
  EXPECT_EQ(column(records(result, "count"), "/sum"), "[110,35,9000]") << result;
}

// A server of our own, which listens only on a socket in its directory.
class Postgres {
 public:
  explicit Postgres(const Scratch& scratch) : scratch_(scratch) {
    // The server finds its other files by their paths from its own.
    const std::string server =
        scratch.copy(kPostgresHome + "/bin/postgres", kPostgresHome.substr(1) + "/bin/postgres");
    output_of({"ln", "-s", kPostgresHome + "/lib", scratch.path() + kPostgresHome + "/lib"});
    output_of({"ln", "-s", "/usr/share", scratch / "usr/share"});
    const RunOptions as_user{.directory = scratch.path(), .unprivileged = true};
    output_of({kPostgresHome + "/bin/initdb", "-D", "data", "-U", "test", "-A", "trust",
               "--no-sync", "--no-locale"},
              as_user);
    server_.emplace(Command{server, "-D", "data", "-k", scratch.path(), "-c",
                            "listen_addresses=", "-c", "shared_buffers=16MB", "-c", "fsync=off"},
                    as_user);
    server_->await_err("ready to accept connections");
  }

  ~Postgres() {
    if (!server_) return;
    server_->signal(SIGQUIT);  // it takes its children and its shared memory with it
    server_->finish();
  }

  [[nodiscard]] std::string pid() const { return server_ ? server_->pid_text() : ""; }

  void run_pgbench(const Command& flags) const {
    output_of(Command{kPostgresHome + "/bin/pgbench", "-h", scratch_.path(), "-U", "test"} + flags +
              Command{"postgres"});
  }

  void execute(const std::string& query) const {
    output_of({kPostgresHome + "/bin/psql", "-X", "-h", scratch_.path(), "-U", "test", "postgres",
               "-c", query});
  }

 private:
  const Scratch& scratch_;
  std::optional<Child> server_;
};

TEST(Recipes, SlowPostgresQueriesAndCheckpoints) {
  REQUIRE_ROOT();
  REQUIRE_FILE(kPostgresHome + "/bin/postgres");
  const Scratch scratch;
  const Postgres server(scratch);
  const Command trace = {tool("sdt-trace"), "--json", "-p", server.pid()};
  Child queries(trace + Command{"-e", "postgresql:query__start", "--latency", "query__done",
                                "--where", "duration > 10ms"});
  Child checkpoints(trace + Command{"-e", "postgresql:checkpoint__done"});
  queries.await_err("tracing");
  checkpoints.await_err("tracing");

  // The backends are forked after the attach, and the checkpointer before it.
  const std::string slow = "select pg_sleep(0.02), '" + std::string(3000, 'x') + "'";
  server.execute(slow);
  server.execute("select 1");
  server.execute("checkpoint");
  checkpoints.await_out("checkpoint__done");
  queries.signal(SIGINT);
  checkpoints.signal(SIGINT);

  const auto found = records(queries.finish(), "event");
  ASSERT_FALSE(found.empty());
  EXPECT_EQ(found[0]["args"]["query"], slow);
  for (const Json& query : found) EXPECT_GT(query["duration"], 10'000'000);
  EXPECT_EQ(column(records(checkpoints.finish(), "event"), "/args/buffers"), "[2048]");
}

TEST(Recipes, PostgresOwnerSeesSlowQueriesAndThenOneBackendsCalls) {
  REQUIRE_FILE(kPostgresHome + "/bin/postgres");
  const Scratch scratch;
  const Postgres server(scratch);
  const Command trace = {scratch.copy_tool("sdt-trace"), "--json", "-p"};
  const RunOptions as_owner{.unprivileged = true};
  Child queries(trace + Command{server.pid(), "-e", "postgresql:query__start", "--latency",
                                "query__done", "--where", "duration > 200ms"},
                as_owner);
  queries.await_err("with the in-process engine");
  server.execute("select 1");
  server.execute("select pg_sleep(0.3)");
  queries.signal(SIGINT);
  EXPECT_THAT(column(records(queries.finish(), "event"), "/args/query"),
              testing::EndsWith("\"select pg_sleep(0.3)\"]"));

  Child session(
      {kPostgresHome + "/bin/psql", "-XAt", "-h", scratch.path(), "-U", "test", "postgres"});
  session.send("select pg_backend_pid();\n");
  Child tree(trace + Command{session.read_line(), "-e", "postgres:Portal*:*", "-e",
                             "postgres:Exec*:*", "-e", "postgres:pg_sleep:*", "--tree"},
             as_owner);
  tree.await_err("with the in-process engine");
  session.send("select 1 / 0; select pg_sleep(0.05), 7;\n");
  EXPECT_EQ(session.read_line(), "|7");
  tree.signal(SIGINT);
  const auto nodes = records(tree.finish(), "node");
  const auto sleep = std::find_if(nodes.begin(), nodes.end(), [](const Json& node) {
    return node["path"].back() == "postgres:pg_sleep";
  });
  ASSERT_NE(sleep, nodes.end());
  EXPECT_EQ((*sleep)["path"][0], "postgres:PortalRun");
  EXPECT_GE((*sleep)["self"], 49'000'000);
  session.send("select 8;\n");
  EXPECT_EQ(session.read_line(), "8");
}

TEST(Recipes, BufferReadsOfEachPostgresQuery) {
  REQUIRE_ROOT();
  REQUIRE_FILE(kPostgresHome + "/bin/pgbench");
  const Scratch scratch;
  const Postgres server(scratch);
  server.run_pgbench({"--initialize"});
  const std::string query = "select count(*) from pgbench_accounts where filler <> 'x'";
  const std::string script = scratch.write("scan.sql", query);
  const std::pair<Command, const char*> ways[] = {
      {{"--during", "query__start", "--by", "q=during.query"}, "simple"},
      {{"--during", "statement__status", "--until", "statement__status", "--by", "q=during.status"},
       "prepared"}};
  for (const auto& [flags, protocol] : ways) {
    Child reads(Command{tool("sdt-trace"), "--json", "-p", server.pid(), "-e",
                        "postgresql:buffer__read__done"} +
                flags);
    reads.await_err("tracing");
    server.run_pgbench({"--no-vacuum", "--transactions=5", "-M", protocol, "-f", script});
    reads.signal(SIGINT);
    const auto rows = records(reads.finish(), "count");
    ASSERT_FALSE(rows.empty());
    EXPECT_EQ(rows[0]["by"]["q"], query);
    // The table has 1,640 pages, and planning reads a few of the catalog's.
    EXPECT_THAT(rows[0]["count"].get<int>(), testing::AllOf(testing::Ge(8200), testing::Le(8500)));
  }
}

TEST(Recipes, ARecordingOfPostgresAnswersAfterItsBinariesAreGone) {
  REQUIRE_ROOT();
  REQUIRE_FILE(kPostgresHome + "/bin/pgbench");
  const Scratch elsewhere;
  const std::string recording = elsewhere / "queries.sdt";
  const std::string slow = "select pg_sleep(0.5)";
  {
    const Scratch scratch;
    const Postgres server(scratch);
    server.run_pgbench({"--initialize"});
    Child recorder({tool("sdt-trace"), "-e", "postgresql:query__start", "-e",
                    "postgresql:query__done", "--stack", "--record", recording, "-p",
                    server.pid()});
    recorder.await_err("tracing");
    server.run_pgbench({"--no-vacuum", "--client=2", "--transactions=100"});
    server.execute(slow);
    recorder.signal(SIGINT);
    ASSERT_EQ(recorder.finish().status, 0);
  }
  const Command queries = {tool("sdt-trace"),         "--from",    recording,    "--json", "-e",
                           "postgresql:query__start", "--latency", "query__done"};
  const auto found =
      records(run(queries + Command{"--where", "duration > 500ms", "--stack"}), "event");
  ASSERT_FALSE(found.empty());
  EXPECT_EQ(found.back()["args"]["query"], slow);
  EXPECT_THAT(column(found.back()["stack"], "/function"),
              testing::ContainsRegex("PostgresMain.*PostmasterMain"));

  const auto top =
      records(run(queries + Command{"--by", "query", "--sort", "sum", "--top", "10"}), "hist");
  ASSERT_EQ(top.size(), 10U);
  for (std::size_t i = 1; i < top.size(); ++i) EXPECT_GE(top[i - 1]["sum"], top[i]["sum"]);
  EXPECT_THAT(column(top, "/by/query"), testing::HasSubstr(slow));
  const auto commits =
      records(run(queries + Command{"--count", "--where", "query == 'END;'"}), "count");
  EXPECT_EQ(column(commits, "/count"), "[200]");
}

}  // namespace
}  // namespace sdt::test
