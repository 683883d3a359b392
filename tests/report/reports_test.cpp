#include <gmock/gmock.h>

#include <cmath>

#include "base/files.h"
#include "query/made_up_sites.h"
#include "report/prometheus.h"
#include "report/summary.h"
#include "report/values.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Values, ShowEachKindInTextAndJson) {
  const struct {
    const char* type;
    Value value;
    const char* text;
    const char* json;
  } cases[] = {
      {"int8", number(-16), "-16", "-16"},
      {"uint64", number(-1), "18446744073709551615", "18446744073709551615"},
      {"ptr", number(0x1f), "0x1f", "\"0x1f\""},
      {"bool", number(2), "true", "true"},
      {"float", {std::bit_cast<std::uint32_t>(0.1F)}, "0.1", "0.1"},
      {"double", real(-INFINITY), "-Infinity", "\"-Infinity\""},
      {"str", text("a\"\\\x1b\xff"), R"("a\"\\\x1b\xff")", "\"a\\\"\\\\\\u001b\xef\xbf\xbd\""},
      {"str", {.text = "a\xe2\x82", .state = Value::State::cut}, "\"a\"...", "\"a\""},
      {"int32", {.state = Value::State::unreadable}, "<unavailable>", "null"},
  };
  for (const auto& c : cases) {
    std::string shown;
    std::string json;
    append_text_value(shown, c.value, parse_type(c.type).value_or(Type{}));
    JsonWriter writer(json);
    write_json_value(writer, c.value, parse_type(c.type).value_or(Type{}));
    EXPECT_EQ(shown, c.text);
    EXPECT_EQ(json, c.json);
  }
}

TEST(Values, DurationsHaveThreeDigits) {
  EXPECT_EQ(duration_text(999), "999ns");
  EXPECT_EQ(duration_text(999'600), "1.00ms");
  EXPECT_EQ(duration_text(12'340'000), "12.3ms");
  EXPECT_EQ(duration_text(3600e9), "3600s");
}

SummaryEntry entry_of(const std::string& key, const std::vector<std::int64_t>& values) {
  SummaryEntry entry{.probe = "a:b", .keys = {{{.text = key}, {Kind::string}}}};
  for (const std::int64_t value : values)
    entry.histogram.merge(histogram_of("int64", {number(value)}));
  entry.count = values.size();
  return entry;
}

std::string as_text(const Question& question, const Summary& summary) {
  const Scratch scratch;
  Output output(scratch / "out");
  write_text_summary(output, question, summary);
  output.flush();
  return read_file(scratch / "out");
}

TEST(TextSummary, ChartsPowersOfTwoAndListsPercentiles) {
  const Question question{.keys = columns({"k"}), .measure = "n"};
  EXPECT_EQ(as_text(question, {{entry_of("x\n", {-3, 0, 4, 7, 16})}}),
            "a:b  k=\"x\\n\"\n"
            "       N  COUNT\n"
            "(-4, -2]      1  ####################\n"
            "       0      1  ####################\n"
            "  [4, 8)      2  ########################################\n"
            " [8, 16)      0\n"
            "[16, 32)      1  ####################\n"
            "\n"
            "COUNT  MIN  P50  P90  P99  MAX  MEAN  SUM  PROBE  K\n"
            "    5   -3    4   16   16   16   4.8   24  a:b    x\\n\n");
}

TEST(TextSummary, FoldsStacksThatDifferOnlyInOffsets) {
  SummaryEntry first = entry_of("a;b", {1});
  first.stack.frames = {{"leaf", "app", 4}, {"", "libc.so.6", 0x1234}, {"main", "app", 8}};
  SummaryEntry second = first;
  second.stack.frames[0].offset = 9;
  EXPECT_EQ(as_text({.keys = columns({"k"}), .stack = true}, {{first, second}}),
            "main;[libc.so.6];leaf;a,b 2\n");
}

TEST(Metrics, AddUpAndBoundTheirLabelValues) {
  const Question question{.keys = columns({"le"})};
  PrometheusMetrics metrics(question, "t", 2);
  metrics.add({{entry_of("\"\n\xff", {1}), entry_of(std::string(300, 'x'), {1})}});
  metrics.add({{entry_of("late", {1, 1}), entry_of("later", {1}), entry_of("\"\n\xff", {1})}});
  const std::string text = metrics.text({.events = 9});
  EXPECT_THAT(text, HasSubstr(R"(sdt_hits_total{trace="t",probe="a:b",arg_le="\"\\n\\xff"} 2)"));
  EXPECT_THAT(text, HasSubstr("\"" + std::string(200, 'x') + "...\"} 1\n"));
  EXPECT_THAT(text, HasSubstr("arg_le=\"(other)\"} 3\n"));
  EXPECT_THAT(text, Not(HasSubstr("late")));
  EXPECT_THAT(text, HasSubstr("sdt_overflow_total{trace=\"t\"} 3\n"));
  EXPECT_THAT(text, HasSubstr("reason=\"buffer_full\"} 9\n"));
}

TEST(Metrics, BucketBoundsAreInclusive) {
  const Question question{.keys = columns({"k"}), .measure = "n"};
  PrometheusMetrics metrics(question, "t", 2);
  metrics.add({{entry_of("x", {-5, 1023, 1024, std::int64_t{1} << 50})}});
  const std::string text = metrics.text({});
  for (const char* line : {"le=\"0\"} 1\n", "le=\"511\"} 1\n", "le=\"1023\"} 2\n",
                           "le=\"2047\"} 3\n", "le=\"+Inf\"} 4\n", "k=\"x\"} 1125899906844666\n"}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
}

}  // namespace
}  // namespace sdt::test
