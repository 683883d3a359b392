#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "base/text.h"
#include "report/summary.h"
#include "report/table.h"
#include "report/values.h"

namespace sdt {
namespace {

constexpr std::size_t kMostCharts = 8;
constexpr std::size_t kBarWidth = 40;
constexpr int kMostEmptyBars = 6;

using Number = Histogram::Number;

std::string capitals(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

std::string entry_probes(const SummaryEntry& entry) {
  std::string_view end = entry.end_probe;
  if (end.empty()) return entry.probe;
  consume(end, std::string_view(entry.probe).substr(0, entry.probe.rfind(':') + 1));
  return fmt::format("{} -> {}", entry.probe, end);
}

std::string measure_text(const Question& question, Number value) {
  if (measures_time(question)) return duration_text(value);
  if (value == std::floor(value) && std::fabs(value) <= 0x1p64L) return number_text(value);
  return fmt::format("{:.6g}", value);
}

// One bar of a chart: zero, or the values of one sign with one power of two.
struct Octave {
  int sign = 0;
  int exponent = 0;  // times the sign, so that octaves sort as their values do
  auto operator<=>(const Octave&) const = default;
};

Octave octave_of(Number value) {
  if (value == 0) return {};
  const int sign = value < 0 ? -1 : 1;
  return {sign, sign * std::ilogb(value)};
}

std::string octave_text(const Question& question, Octave octave) {
  if (octave.sign == 0) return "0";
  const Number inner = std::ldexp(Number(octave.sign), octave.sign * octave.exponent);
  const std::string near = measure_text(question, inner);
  const std::string far = measure_text(question, 2 * inner);
  return octave.sign > 0 ? fmt::format("[{}, {})", near, far) : fmt::format("({}, {}]", far, near);
}

std::map<Octave, std::uint64_t> octave_counts(const Histogram& histogram) {
  std::map<Octave, std::uint64_t> counts;
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    const Octave octave = octave_of(bucket.min);
    // Short gaps are drawn, so that the chart keeps its shape.
    if (Octave gap = counts.empty() ? Octave{} : counts.rbegin()->first;
        gap.sign == octave.sign && octave.exponent - gap.exponent <= kMostEmptyBars + 1) {
      while (++gap.exponent < octave.exponent) counts[gap] = 0;
    }
    counts[octave] += bucket.count;
  }
  return counts;
}

void write_chart(Output& output, const Question& question, const SummaryEntry& entry) {
  std::string title = printable(entry_probes(entry));
  for (std::size_t i = 0; i < entry.keys.size(); ++i) {
    title += "  " + question.keys[i] + "=";
    append_text_value(title, entry.keys[i].view(), entry.keys[i].type);
  }
  output.write(title + "\n");
  const auto counts = octave_counts(entry.histogram);
  std::uint64_t most = 1;
  for (const auto& [octave, count] : counts) most = std::max(most, count);
  Table table(output, {{capitals(question.measure.value_or("")), true}, {"COUNT", true}, {""}});
  for (const auto& [octave, count] : counts) {
    const auto length = static_cast<std::size_t>(std::ceil(Number(count) * kBarWidth / most));
    table.add({octave_text(question, octave), std::to_string(count), std::string(length, '#')});
  }
  table.finish();
  output.write("\n");
}

void write_totals_table(Output& output, const Question& question, const Summary& summary) {
  std::vector<Column> columns = {{"COUNT", true}};
  if (question.measure) {
    for (const char* title : {"MIN", "P50", "P90", "P99", "MAX", "MEAN", "SUM"}) {
      columns.push_back({title, true});
    }
  }
  columns.push_back({"PROBE"});
  for (const std::string& key : question.keys) columns.push_back({capitals(key)});
  if (question.stack) columns.push_back({"STACK"});
  Table table(output, std::move(columns));
  for (const SummaryEntry& entry : summary.entries) {
    std::vector<std::string> row = {std::to_string(entry.count)};
    if (const Histogram& values = entry.histogram; question.measure) {
      for (const Number number :
           {values.min(), values.percentile(50), values.percentile(90), values.percentile(99),
            values.max(), values.mean(), values.sum().rounded()}) {
        row.push_back(measure_text(question, number));
      }
    }
    row.push_back(entry_probes(entry));
    for (const SummaryKey& key : entry.keys) row.push_back(bare_value(key.view(), key.type));
    if (question.stack) row.push_back(folded_stack(entry.stack));
    table.add(std::move(row));
  }
  table.finish();
}

// Flame graph tools take a last word that is a number for the first count of a differential graph.
std::string with_unambiguous_end(std::string line) {
  const std::size_t frame = line.rfind(';') + 1;
  const std::size_t end = line.find_last_not_of(' ') + 1;
  const std::size_t before = line.find_last_not_of("0123456789.", end - 1);
  if (before < end - 1 && line[before] == ' ') {
    line.insert(frame, 1, '"').push_back('"');
  }
  return line;
}

// The probe, where there are several, and the keys stand on top of the innermost frame.
void write_folded(Output& output, const Summary& summary) {
  std::map<std::string, std::uint64_t> counts;
  for (const SummaryEntry& entry : summary.entries) {
    std::string line = folded_stack(entry.stack);
    if (summary.has_many_probes) line += ";" + folded_frame(entry.probe);
    for (const SummaryKey& key : entry.keys) {
      line += ";" + folded_frame(bare_value(key.view(), key.type));
    }
    counts[with_unambiguous_end(printable(line))] += entry.count;
  }
  for (const auto& [line, count] : counts) output.write(fmt::format("{} {}\n", line, count));
}

}  // namespace

void write_text_summary(Output& output, const Question& question, const Summary& summary) {
  if (question.stack && !question.measure) return write_folded(output, summary);
  if (question.measure && !question.stack && summary.entries.size() <= kMostCharts) {
    for (const SummaryEntry& entry : summary.entries) write_chart(output, question, entry);
  }
  write_totals_table(output, question, summary);
}

}  // namespace sdt
