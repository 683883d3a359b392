#include "report/json_lines.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "report/json_document.h"
#include "report/values.h"

namespace sdt {
namespace {

Json line_of(std::string_view type, unsigned number = 0) {
  Json line = {{"type", type}};
  if (number != 0) line["question"] = number;
  return line;
}

// In the form that events have it.
Json written_by(const auto& write) {
  std::string text;
  JsonWriter json(text);
  write(json);
  return verbatim_json(text);
}

Json number_json(Histogram::Number number) { return verbatim_json(number_text(number)); }

void add_keys(Json& line, const Question& question, const SummaryEntry& entry) {
  line["by"] = Json::object();
  for (std::size_t i = 0; i < entry.keys.size(); ++i) {
    const SummaryKey& key = entry.keys[i];
    const std::string& label = question.keys[i].label;
    line["by"][label] =
        written_by([&](JsonWriter& json) { write_json_value(json, key.view(), key.type); });
    if (const std::string* name = enumerator_of(key.view(), key.info)) line["named"][label] = *name;
    if (!was_read(key.view()))
      line["unavailable"][label] = unavailable_reason(key.view(), key.info);
    if (key.value.state == Value::State::cut) line["truncated"].push_back(label);
  }
}

void add_histogram(Json& line, const Histogram& histogram) {
  for (const Statistic each : {Statistic::min, Statistic::max, Statistic::mean, Statistic::p50,
                               Statistic::p90, Statistic::p99, Statistic::p999}) {
    line[kStatisticNames[static_cast<int>(each)]] = number_json(statistic_of(histogram, each));
  }
  Json& buckets = line["buckets"];
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    buckets.push_back({{"min", number_json(bucket.min)},
                       {"max", number_json(bucket.max)},
                       {"count", bucket.count}});
  }
}

}  // namespace

std::string json_header() { return json_line({{"type", "header"}, {"schema", 1}}); }

std::string json_warning(std::string_view message) {
  return json_line({{"type", "warning"}, {"time", monotonic_now()}, {"message", message}});
}

std::string json_skip(const SkippedSites& skipped) {
  return json_line({{"type", "skipped"},
                    {"time", monotonic_now()},
                    {"probe", skipped.probe},
                    {"file", skipped.file},
                    {"address", fmt::format("{:#x}", raw(skipped.address))},
                    {"reason", skipped.reason},
                    {"sites", skipped.count}});
}

std::string json_off(const TurnedOff& off) {
  return json_line({{"type", "off"}, {"time", off.time}, {"probe", off.probe}, {"rate", off.rate}});
}

std::string json_snapshot(const Snapshot& snapshot, const std::string& path) {
  Json line = {
      {"type", "snapshot"},        {"time", snapshot.time},         {"file", path},
      {"reason", snapshot.reason}, {"triggers", snapshot.triggers}, {"threads", Json::array()}};
  if (!snapshot.signal.empty()) line["signal"] = snapshot.signal;
  for (const auto& [pid, tid, since] : snapshot.threads)
    line["threads"].push_back({{"pid", pid}, {"tid", tid}, {"since", since}});
  return json_line(line);
}

std::string json_loss(unsigned number, std::string_view reason, std::uint64_t count,
                      std::string_view of) {
  Json line = line_of("lost", number);
  line.update({{"time", monotonic_now()}, {"reason", reason}, {"count", count}});
  if (!of.empty()) line["of"] = of;
  return json_line(line);
}

void write_json_summary(Output& output, unsigned number, const Question& question,
                        const Summary& summary) {
  for (const SummaryEntry& entry : summary.entries) {
    Json line = line_of(question.has_histograms() ? "hist" : "count", number);
    line["probe"] = entry.probe;
    if (!entry.end_probe.empty()) line["end_probe"] = entry.end_probe;
    if (question.reports_open) line["open"] = true;
    if (question.has_histograms()) line["of"] = question.measure.value_or("");
    add_keys(line, question, entry);
    line["count"] = entry.count;
    if (entry.off_since) line["off_since"] = *entry.off_since;
    if (question.measure) line["sum"] = verbatim_json(sum_text(entry.histogram.sum()));
    if (question.has_histograms()) add_histogram(line, entry.histogram);
    if (question.stack) {
      line["stack"] = written_by([&](JsonWriter& json) { write_json_frames(json, entry.stack); });
      if (entry.stack.is_cut) line["stack_truncated"] = true;
    }
    if (summary.until != 0) line.update({{"since", summary.since}, {"time", summary.until}});
    output.write(json_line(line));
  }
}

}  // namespace sdt
