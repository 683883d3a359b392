// An engine's rows, merged by probe and keys: what counts and histograms are printed from.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/output.h"
#include "query/planner.h"
#include "query/question.h"
#include "query/totals.h"

namespace sdt {

struct SummaryKey {
  KeyValue value;
  Type type;
  const Argument* argument = nullptr;  // null for pid, tid and duration

  [[nodiscard]] Value view() const { return {value.bits, value.text, value.state}; }
};

struct SummaryEntry {
  std::string probe;
  std::string end_probe;  // for pairs
  std::vector<SummaryKey> keys;
  Stack stack;
  std::uint64_t count = 0;
  Histogram histogram;
};

struct Summary {
  std::vector<SummaryEntry> entries;  // the greatest count first
  bool has_many_probes = false;       // among the sites attached, whatever has fired
  // With --interval: the time that it covers, in nanoseconds of CLOCK_MONOTONIC.
  std::uint64_t since = 0;
  std::uint64_t until = 0;
};

Summary summarize(std::vector<Row> rows, const Planner& planner);

inline bool measures_time(const Question& question) {
  return question.pairs && (question.measure == "duration" || question.measure == "$duration");
}

// A table of counts, histograms with their percentiles, or folded stacks.
void write_text_summary(Output& output, const Question& question, const Summary& summary);
void write_json_summary(Output& output, const Question& question, const Summary& summary);

}  // namespace sdt
