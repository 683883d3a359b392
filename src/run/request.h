// What a run is to do: one target, and its questions.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/prometheus.h"
#include "report/summary.h"
#include "source/source.h"

namespace sdt {

enum class EngineChoice : std::uint8_t { automatic, kernel, inprocess };

struct Printing {
  std::optional<std::string> path;  // none for standard output
  bool is_json = false;
};

// What is done with totals, beside printing them.
struct TotalsOptions {
  std::optional<std::chrono::nanoseconds> interval;
  Ranking ranking;
  bool is_live = false;
  bool annotates = false;
  std::optional<std::string> metrics_path;
  std::uint64_t max_series = kDefaultMaxSeries;
};

struct TreeOptions {
  bool shows_calls = false;    // each in its turn, in place of their totals
  std::size_t top = SIZE_MAX;  // callees of each call
};

// Of a recording that keeps only the latest hits.
struct SnapshotOptions {
  std::optional<std::chrono::nanoseconds> reach;  // none for as far back as they go
  std::uint64_t most = 10;
};

// One question as the user put it. Each thing that is made of it has a Question of its own, so that
// totals stay exact beside a timeline or a recording that loses events.
struct Inquiry {
  std::optional<Question> report;  // printed events, totals, or a tree
  std::optional<Question> timeline;
  std::optional<Question> recording;

  std::optional<Printing> printing;
  TotalsOptions totals;
  TreeOptions tree;
  SnapshotOptions snapshots;
  std::optional<std::string> flame_path;
  std::string timeline_path;
  std::string recording_path;
};

struct Request {
  Target target;
  EngineChoice engine = EngineChoice::automatic;
  PlanOptions plan;
  std::optional<std::chrono::nanoseconds> duration;
  std::optional<double> budget;  // the share of its time that probes may cost the target
  std::vector<Inquiry> inquiries;
  std::vector<std::string> inputs;  // other files that it reads, and so must not overwrite
};

}  // namespace sdt
