// Totals since the start of the run, in Prometheus's text format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "report/summary.h"

namespace sdt {

constexpr std::uint64_t kDefaultMaxSeries = 1000;

class PrometheusMetrics {
 public:
  // `trace` becomes a label of every series, so that files of several runs can be served together.
  // Keys that come after `max_series` others share one series a probe.
  PrometheusMetrics(const Question& question, std::string_view trace, std::uint64_t max_series);

  // Gives a probe's counter its zero, without which a rate would miss the first hits.
  void expect(const std::string& probe);
  void add(const Summary& summary);
  [[nodiscard]] std::string text(const Losses& losses) const;
  [[nodiscard]] std::uint64_t overflowed_hits() const { return overflowed_hits_; }

 private:
  struct Series {
    std::uint64_t count = 0;
    Sum sum;
    Histogram::Number max = 0;
    bool is_floating = false;
    std::vector<std::uint64_t> buckets;  // not cumulative; the last has no bound
  };

  [[nodiscard]] std::string labels(const SummaryEntry& entry, bool is_overflow) const;
  [[nodiscard]] std::vector<double> bounds(bool is_floating) const;
  void add_values(Series& series, const Histogram& histogram) const;
  void append_histograms(std::string& out) const;
  void append_sums(std::string& out) const;
  void append_open(std::string& out) const;

  const Question& question_;
  std::string trace_label_;
  std::vector<std::string> key_labels_;
  std::uint64_t max_series_;
  std::uint64_t keyed_series_ = 0;
  std::uint64_t overflowed_hits_ = 0;
  std::map<std::string, Series> series_;  // by their labels
};

}  // namespace sdt
