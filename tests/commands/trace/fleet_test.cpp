// --prometheus, judged by Prometheus's own programs.
#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

TEST_P(Questions, MetricsPassPromtool) {
  REQUIRE_PROGRAM("promtool");
  const std::string path = scratch_ / "shop.prom";
  const struct {
    Command flags;
    const char* scene;
    const char* line;
  } cases[] = {
      {{}, "kinds", "sdt_hits_total{trace=\"shop\",probe=\"shop:close\"} 0\n"},
      {{"--by", "path"}, "strings", "path=\"<unavailable>\"} 2\n"},
      {{"--by", "bytes", "--max-series", "10"}, "sizes", "bytes=\"(other)\"} 990\n"},
      {{"--hist", "bytes"}, "sizes", "argument=\"bytes\",le=\"511\"} 511\n"},
      {{"--hist", "ratio"}, "sizes", "argument=\"ratio\",le=\"0.9999999999999999\"} 3\n"},
      {{"-e", "shop:job__start", "--latency", "job__done", "--by", "name"},
       "jobs",
       "name=\"outer\",le=\"0.033554431\"} 0\n"},
  };
  for (const auto& c : cases) {
    const Result result = ask(c.flags + Command{"--prometheus", path}, c.scene);
    EXPECT_EQ(result.out, "") << result;
    EXPECT_THAT(read_file(path), HasSubstr(c.line));
    const Result verdict = run({"sh", "-c", "promtool check metrics < \"$0\"", path});
    EXPECT_EQ(verdict.status, 0) << verdict;
  }
}

TEST_P(Questions, MetricsGrowInAFileThatIsReplacedWhole) {
  const std::string path = scratch_ / "shop.prom";
  Child child(on_shop({"--by", "path", "--prometheus", path, "--interval", "0.02"}, "lines"));
  const auto holds = [&](const char* text) {
    return eventually(
        [&] { return try_read_file(path).value_or("").find(text) != std::string::npos; });
  };
  child.send("a\n");
  ASSERT_TRUE(holds("path=\"a\"} 1\n"));
  const UniqueFd earlier = open_regular_file(path);
  child.send("a\n");
  ASSERT_TRUE(holds("path=\"a\"} 2\n"));
  EXPECT_THAT(read_file(fd_path(earlier.get())), HasSubstr("path=\"a\"} 1\n"));
}

TEST_P(Questions, MetricsOutliveAWriteThatFails) {
  output_of({"mkdir", "-m", "777", scratch_ / "metrics"});
  const std::string path = scratch_ / "metrics/shop.prom";
  Child child(on_shop({"--prometheus", path, "--interval", "0.02"}, "lines"));
  child.await_err("tracing");
  output_of({"mv", scratch_ / "metrics", scratch_ / "away"});
  child.send("a\n");
  child.await_err("warning: " + path);
  output_of({"mv", scratch_ / "away", scratch_ / "metrics"});
  EXPECT_EQ(child.finish().status, 0);
  EXPECT_THAT(read_file(path), HasSubstr("probe=\"shop:request\"} 1\n"));
}

// Both servers choose a free port on loopback and log it.
std::string await_address(Child& server) {
  constexpr std::string_view kListening = "msg=\"Listening on\" address=";
  server.await_err("TLS is disabled");
  const std::string log = server.err();
  const std::size_t start = log.find(kListening) + kListening.size();
  return log.substr(start, log.find('\n', start) - start);
}

TEST(Fleet, PrometheusScrapesTwoRunsThroughNodeExporter) {
  REQUIRE_ROOT();
  for (const char* program : {"prometheus", "promtool", "prometheus-node-exporter"}) {
    REQUIRE_PROGRAM(program);
  }
  const Scratch scratch;
  const std::string shop = scratch.copy(fixture("questions/shop"));
  const Command trace = {tool("sdt-trace"), "-e", "shop:request", "--prometheus"};
  output_of(trace + Command{scratch / "paths.prom", "--by", "path", "--", shop, "strings"});
  output_of(trace + Command{scratch / "sizes.prom", "--hist", "bytes", "--", shop, "sizes"});

  const std::string on_loopback = "--web.listen-address=127.0.0.1:0";
  Child exporter({"prometheus-node-exporter", on_loopback, "--collector.disable-defaults",
                  "--collector.textfile", "--collector.textfile.directory=" + scratch.path()});
  const std::string config = scratch.write("prometheus.yml",
                                           "scrape_configs: [{job_name: node, scrape_interval: 1s, "
                                           "static_configs: [{targets: ['" +
                                               await_address(exporter) + "']}]}]");
  Child server({"prometheus", on_loopback, "--config.file=" + config,
                "--storage.tsdb.path=" + scratch / "tsdb"});
  const std::string url = "http://" + await_address(server);
  const auto query = [&](const std::string& expression) {
    return run({"promtool", "query", "instant", url, expression}).out;
  };
  server.await_err("Server is ready");
  ASSERT_TRUE(eventually([&] { return query("up").find("=> 1 ") != std::string::npos; }));
  EXPECT_THAT(query("node_textfile_scrape_error"), HasSubstr("=> 0 "));
  EXPECT_THAT(query("sum(sdt_hits_total)"), HasSubstr("=> 5 "));
  EXPECT_THAT(query("round(histogram_quantile(0.5, sdt_value_bucket))"), HasSubstr("=> 500 "));
  EXPECT_THAT(query("count(sdt_lost_total{reason='buffer_full'})"), HasSubstr("=> 2 "));
}

}  // namespace
}  // namespace sdt::test
