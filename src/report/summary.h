// A source's rows, merged by probe and keys: what counts and histograms are printed from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/output.h"
#include "query/question.h"
#include "query/totals.h"
#include "report/short_names.h"

namespace sdt {

struct SummaryKey {
  KeyValue value;
  Type type;
  const ValueInfo* info = nullptr;  // null for one that the probe lacks

  [[nodiscard]] Value view() const { return {value.bits, value.text, value.state}; }
};

struct SummaryEntry {
  std::string probe;
  std::string end_probe;  // for pairs
  std::vector<SummaryKey> keys;
  Stack stack;
  std::uint64_t count = 0;
  Histogram histogram;
  std::uint64_t recent = 0;  // of `count`, what the latest rows brought
  std::optional<std::uint64_t> off_since;
};

// What rows can be sorted by.
enum class Statistic : std::uint8_t { count, rate, sum, mean, min, max, p50, p90, p99, p999 };
inline constexpr std::string_view kStatisticNames[] = {"count", "rate", "sum", "mean", "min",
                                                       "max",   "p50",  "p90", "p99",  "p999"};
// Of an entry that has values, from `mean` on.
Histogram::Number statistic_of(const Histogram& histogram, Statistic statistic);

struct Ranking {
  Statistic by = Statistic::count;
  std::size_t top = SIZE_MAX;
};

struct Summary {
  std::vector<SummaryEntry> entries;  // the greatest first
  bool has_many_probes = false;       // among the sites attached, whatever has fired
  Statistic order = Statistic::count;
  bool is_ranked =
      false;  // the user wants to compare its rows, which charts would get in the way of
  // With --interval: the time that it covers, in nanoseconds of CLOCK_MONOTONIC.
  std::uint64_t since = 0;
  std::uint64_t until = 0;
  bool has_rates = false;  // its counts are since the start, and `recent` covers that time
  ShortNames short_names;
};

class Tally {
 public:
  Tally(const SiteTable& sites, QuestionId question) : sites_(sites), question_(question) {}

  // Once it has had rows, it takes only as many new keys as a table holds. Returns the hits that it
  // had to leave out.
  std::uint64_t add(std::vector<Row> rows);
  void clear();
  [[nodiscard]] Summary summary(const Ranking& ranking) const;
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  const SiteTable& sites_;
  QuestionId question_;
  std::vector<SummaryEntry> entries_;
  std::unordered_map<std::string, std::size_t> index_of_;
  std::size_t key_bytes_ = 0;
};

inline bool measures_time(const Question& question) {
  return (question.pairs || question.has_spans) &&
         (question.measure == "duration" || question.measure == "$duration");
}

inline bool shows_time(const Question& question) {
  return measures_time(question) || question.measure_look == Look::nanoseconds;
}

// Outermost first: its stack, its probe where there are several, and its keys.
std::vector<std::string> frames_of(const Summary& summary, const SummaryEntry& entry);

// A table of counts, histograms with their percentiles, or folded stacks.
void write_text_summary(Output& output, const Question& question, const Summary& summary);
// Only the table.
void write_totals_table(Output& output, const Question& question, const Summary& summary);

}  // namespace sdt
