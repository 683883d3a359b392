#include <fmt/format.h>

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

std::string entry_probes(const Summary& summary, const SummaryEntry& entry) {
  const std::string& start = summary.short_names.of(entry.probe);
  std::string_view end = summary.short_names.of(entry.end_probe);
  const char* const mark = entry.off_since ? kOffMark : "";
  if (end.empty()) return start + mark;
  consume(end, std::string_view(start).substr(0, start.rfind(':') + 1));
  return fmt::format("{} -> {}{}", start, end, mark);
}

std::string measure_text(const Question& question, Number value) {
  if (shows_time(question)) return duration_text(value);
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

void write_chart(Output& output, const Question& question, const Summary& summary,
                 const SummaryEntry& entry) {
  std::string title = printable(entry_probes(summary, entry));
  for (std::size_t i = 0; i < entry.keys.size(); ++i) {
    title += "  " + printable(question.keys[i].label) + "=";
    const SummaryKey& key = entry.keys[i];
    const std::string* name = enumerator_of(key.view(), key.info);
    name != nullptr ? void(title += printable(*name))
                    : append_text_value(title, key.view(), key.type);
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

std::vector<Statistic> columns_of(const Question& question, const Summary& summary) {
  using enum Statistic;
  std::vector<Statistic> columns = {count};
  if (summary.has_rates) columns.push_back(rate);
  for (const Statistic each : {min, p50, p90, p99, max, mean}) {
    if (question.has_histograms()) columns.push_back(each);
  }
  if (std::count(columns.begin(), columns.end(), summary.order) == 0 && summary.order != sum) {
    columns.push_back(summary.order);
  }
  if (question.measure) columns.push_back(sum);
  return columns;
}

std::string cell_text(const Question& question, const Summary& summary, const SummaryEntry& entry,
                      Statistic column) {
  const Histogram& values = entry.histogram;
  if (column == Statistic::count) return std::to_string(entry.count);
  if (column == Statistic::rate) {
    const double rate =
        1e9 * static_cast<double>(entry.recent) /
        static_cast<double>(std::max<std::uint64_t>(summary.until - summary.since, 1));
    return fmt::format("{:.{}f}/s", rate, rate < 99.95 ? 1 : 0);
  }
  if (column == Statistic::sum) {
    return values.sum().is_integer() && !shows_time(question)
               ? sum_text(values.sum())
               : measure_text(question, values.sum().rounded());
  }
  return values.buckets().empty() ? "-" : measure_text(question, statistic_of(values, column));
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

void write_folded(Output& output, const Question& question, const Summary& summary) {
  std::map<std::string, Sum> weights;
  for (const SummaryEntry& entry : summary.entries) {
    Sum& weight = weights[with_unambiguous_end(printable(join(frames_of(summary, entry), ";")))];
    if (question.sums) {
      weight += entry.histogram.sum();
    } else {
      weight.add_integer(entry.count, false);
    }
  }
  std::vector<std::pair<std::string, Sum>> lines(weights.begin(), weights.end());
  if (summary.is_ranked) {
    std::stable_sort(lines.begin(), lines.end(),
                     [](const auto& a, const auto& b) { return b.second < a.second; });
  }
  for (const auto& [line, weight] : lines) {
    output.write(fmt::format("{} {}\n", line, sum_text(weight)));
  }
}

}  // namespace

std::vector<std::string> frames_of(const Summary& summary, const SummaryEntry& entry) {
  const std::string stack = folded_stack(entry.stack);
  const std::vector<std::string_view> calls = split(stack, ';');
  std::vector<std::string> frames(calls.begin(), calls.end());
  if (summary.has_many_probes || entry.off_since)
    frames.push_back(folded_frame(entry.probe + (entry.off_since ? kOffMark : "")));
  for (const SummaryKey& key : entry.keys)
    frames.push_back(folded_frame(bare_value(key.view(), key.type)));
  return frames;
}

void write_totals_table(Output& output, const Question& question, const Summary& summary) {
  const std::vector<Statistic> statistics = columns_of(question, summary);
  std::vector<TableColumn> columns;
  columns.reserve(statistics.size() + question.keys.size() + 2);
  for (const Statistic each : statistics) {
    columns.push_back({capitals(std::string(kStatisticNames[static_cast<int>(each)])), true});
  }
  columns.push_back({"PROBE"});
  for (const Column& key : question.keys) columns.push_back({capitals(key.label)});
  if (question.stack) columns.push_back({"STACK"});
  Table table(output, std::move(columns));
  for (const SummaryEntry& entry : summary.entries) {
    std::vector<std::string> row;
    row.reserve(statistics.size() + entry.keys.size() + 2);
    for (const Statistic each : statistics)
      row.push_back(cell_text(question, summary, entry, each));
    row.push_back(entry_probes(summary, entry));
    for (const SummaryKey& key : entry.keys) {
      const std::string* name = enumerator_of(key.view(), key.info);
      row.push_back(name != nullptr ? *name : bare_value(key.view(), key.type));
    }
    if (question.stack) row.push_back(folded_stack(entry.stack));
    table.add(std::move(row));
  }
  table.finish();
}

void write_text_summary(Output& output, const Question& question, const Summary& summary) {
  if (question.stack && !question.has_histograms()) return write_folded(output, question, summary);
  if (question.has_histograms() && !question.stack && !summary.is_ranked &&
      summary.entries.size() <= kMostCharts) {
    for (const SummaryEntry& entry : summary.entries) write_chart(output, question, summary, entry);
  }
  write_totals_table(output, question, summary);
}

}  // namespace sdt
