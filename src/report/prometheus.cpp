#include "report/prometheus.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "base/text.h"
#include "report/losses.h"
#include "report/values.h"

namespace sdt {
namespace {

constexpr std::size_t kLongestLabelValue = 200;

// Label values must be UTF-8, and a scrape fails as a whole on one that is not.
std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : printable(value)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

std::string shortened(std::string value) {
  if (value.size() <= kLongestLabelValue) return value;
  const std::string_view head = std::string_view(value).substr(0, kLongestLabelValue);
  return bare_value({.text = head, .state = Value::State::cut}, {Kind::string});
}

std::vector<std::string> label_names(const std::vector<Column>& keys) {
  std::set<std::string> taken = {"trace", "probe",    "end_probe", "argument",
                                 "le",    "quantile", "job",       "instance"};
  std::vector<std::string> names;
  for (const Column& key : keys) {
    std::string name = key.label;
    std::erase(name, '$');
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    if (!is_identifier(name)) name.insert(0, "arg_");
    while (name.starts_with("__") || !taken.insert(name).second) name.insert(0, "arg_");
    names.push_back(std::move(name));
  }
  return names;
}

std::string metric_heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

// Prometheus reads doubles, and refuses a whole file for one number that is too large.
std::string sample_text(Histogram::Number number) {
  if (std::isinf(static_cast<double>(number))) return number > 0 ? "+Inf" : "-Inf";
  return number_text(number);
}

}  // namespace

PrometheusMetrics::PrometheusMetrics(const Question& question, std::string_view trace,
                                     std::uint64_t max_series)
    : question_(question),
      trace_label_(label("trace", trace)),
      key_labels_(label_names(question.keys)),
      max_series_(max_series) {}

std::string PrometheusMetrics::labels(const SummaryEntry& entry, bool is_overflow) const {
  std::string text = trace_label_ + "," + label("probe", entry.probe);
  if (!entry.end_probe.empty()) text += "," + label("end_probe", entry.end_probe);
  if (question_.has_histograms() && !measures_time(question_)) {
    text += "," + label("argument", *question_.measure);
  }
  for (std::size_t i = 0; i < entry.keys.size(); ++i) {
    const SummaryKey& key = entry.keys[i];
    text += "," + label(key_labels_[i],
                        is_overflow ? "(other)" : shortened(bare_value(key.view(), key.type)));
  }
  return text;
}

// The same in every run, so that machines can be added up. Our buckets begin at powers of two and
// Prometheus's bounds are inclusive, so each is the last value before one.
std::vector<double> PrometheusMetrics::bounds(bool is_floating) const {
  const bool is_time = measures_time(question_);
  const int first = is_time ? 10 : is_floating ? -20 : 0;
  const int last = is_time ? 36 : is_floating ? 30 : 40;
  std::vector<double> values;
  for (int exponent = first; exponent <= last; ++exponent) {
    const double power = std::ldexp(1.0, exponent);
    values.push_back(is_floating ? std::nextafter(power, 0.0) : power - 1);
  }
  return values;
}

void PrometheusMetrics::add_values(Series& series, const Histogram& histogram) const {
  if (series.buckets.empty()) series.is_floating = !histogram.holds_only_integers();
  const std::vector<double> limits = bounds(series.is_floating);
  series.buckets.resize(limits.size() + 1);
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    const auto limit = std::lower_bound(limits.begin(), limits.end(), bucket.max);
    series.buckets[limit - limits.begin()] += bucket.count;
  }
}

void PrometheusMetrics::expect(const std::string& probe) {
  if (question_.keys.empty() && (question_.reports_open || !question_.has_histograms())) {
    series_.try_emplace(labels({.probe = probe}, false));
  }
}

void PrometheusMetrics::add(const Summary& summary) {
  // What is open now has nothing to do with the last report, and makes room for other keys.
  if (question_.reports_open) {
    if (!question_.keys.empty()) series_.clear();
    for (auto& [name, series] : series_) series = {};
    keyed_series_ = 0;
  }
  for (const SummaryEntry& entry : summary.entries) {
    std::string name = labels(entry, false);
    if (!entry.keys.empty() && !series_.contains(name)) {
      if (keyed_series_ < max_series_) {
        ++keyed_series_;
      } else {
        name = labels(entry, true);
        overflowed_hits_ += entry.count;
      }
    }
    Series& series = series_[name];
    series.count += entry.count;
    series.sum += entry.histogram.sum();
    if (!question_.has_histograms()) continue;
    series.max = series.buckets.empty() ? entry.histogram.max()
                                        : std::max(series.max, entry.histogram.max());
    add_values(series, entry.histogram);
  }
}

void PrometheusMetrics::append_histograms(std::string& out) const {
  const bool is_time = measures_time(question_);
  const char* const metric = is_time ? "sdt_duration_seconds" : "sdt_value";
  const double unit = is_time ? 1e9 : 1;
  out += metric_heading(metric, "histogram",
                        is_time ? "Time from a probe to its end." : "Values of an argument.");
  for (const auto& [name, series] : series_) {
    const std::vector<double> limits = bounds(series.is_floating);
    std::uint64_t below = 0;
    for (std::size_t i = 0; i < series.buckets.size(); ++i) {
      below += series.buckets[i];
      out += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", metric, name,
                         i < limits.size() ? number_text(limits[i] / unit) : "+Inf", below);
    }
    out += fmt::format("{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", metric, name,
                       sample_text(series.sum.rounded() / unit), series.count);
  }
}

// A gauge, since values may be negative.
void PrometheusMetrics::append_sums(std::string& out) const {
  const bool is_time = measures_time(question_);
  const char* const metric = is_time ? "sdt_summed_seconds" : "sdt_summed";
  out += metric_heading(metric, "gauge", "The sum of a value over the hits in sdt_hits_total.");
  for (const auto& [name, series] : series_) {
    out += fmt::format("{}{{{},{}}} {}\n", metric, name,
                       label("argument", question_.measure.value_or("")),
                       sample_text(series.sum.rounded() / (is_time ? 1e9 : 1)));
  }
}

void PrometheusMetrics::append_open(std::string& out) const {
  out += metric_heading("sdt_open", "gauge", "Starts that have no end yet.");
  for (const auto& [name, series] : series_) {
    out += fmt::format("sdt_open{{{}}} {}\n", name, series.count);
  }
  if (!question_.measure) return;
  const bool is_time = measures_time(question_);
  const std::string metric = std::string(question_.sums ? "sdt_open_summed" : "sdt_open_max") +
                             (is_time ? "_seconds" : "");
  out += metric_heading(metric, "gauge",
                        question_.sums ? "The sum of a value over the starts in sdt_open."
                                       : "The greatest value among the starts in sdt_open.");
  const std::string argument = question_.sums ? "," + label("argument", *question_.measure) : "";
  for (const auto& [name, series] : series_) {
    const Histogram::Number value = question_.sums ? series.sum.rounded() : series.max;
    out += fmt::format("{}{{{}{}}} {}\n", metric, name, argument,
                       sample_text(value / (is_time ? 1e9 : 1)));
  }
}

std::string PrometheusMetrics::text(const Losses& losses) const {
  std::string out = "# sdt-trace metrics, schema 1\n";
  if (question_.reports_open) {
    append_open(out);
  } else if (question_.has_histograms()) {
    append_histograms(out);
  } else {
    out += metric_heading("sdt_hits_total", "counter", "Hits of a probe that passed the filter.");
    for (const auto& [name, series] : series_) {
      out += fmt::format("sdt_hits_total{{{}}} {}\n", name, series.count);
    }
  }
  if (question_.sums && !question_.reports_open) append_sums(out);
  out += metric_heading("sdt_lost_total", "counter", "Hits that are in no other metric.");
  for (const LossKind& kind : kLossKinds) {
    out += fmt::format("sdt_lost_total{{{},{}}} {}\n", trace_label_, label("reason", kind.reason),
                       losses.*kind.count);
  }
  out += metric_heading("sdt_overflow_total", "counter", "Hits whose keys are shown as (other).");
  out += fmt::format("sdt_overflow_total{{{}}} {}\n", trace_label_, overflowed_hits_);
  return out;
}

}  // namespace sdt
