// sdt-trace: from its flags to their answers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sdt {

// The flags of one question, as they were written.
struct QuestionFlags {
  std::vector<std::string> probes;
  std::optional<std::string> where;
  std::vector<std::string> show;
  bool count = false;
  bool annotate = false;
  std::vector<std::string> by;
  std::optional<std::string> hist;
  std::optional<std::string> sum;
  std::vector<std::string> latency;
  std::optional<std::string> match;
  bool open = false;
  std::vector<std::string> during;
  std::vector<std::string> until;
  bool events = false;
  bool tree = false;
  bool stack = false;
  bool inlined = false;

  std::optional<std::string> sort;
  std::optional<std::uint64_t> top;
  bool live = false;
  bool json = false;
  std::optional<std::string> output;
  std::optional<std::string> timeline;
  std::optional<std::string> record;
  std::vector<std::string> last;
  bool trigger = false;
  std::optional<std::uint64_t> max_snapshots;
  std::optional<std::string> flame;
  std::optional<std::string> prometheus;
  std::optional<std::uint64_t> max_series;
  std::optional<std::string> interval;
  bool operator==(const QuestionFlags&) const = default;
};

struct TraceFlags {
  std::vector<QuestionFlags> questions;

  std::vector<std::string> files;
  std::optional<std::uint64_t> pid;
  std::optional<std::vector<std::string>> command;
  std::optional<std::string> from;
  std::optional<std::string> user;

  std::vector<std::string> signatures;
  std::optional<std::uint64_t> max_probes;
  std::optional<std::uint64_t> string_size;
  bool wait = false;
  std::optional<std::string> duration;
  std::optional<std::string> engine;
  std::optional<std::string> budget;
};

// Returns the exit status.
int run_trace(const TraceFlags& flags);

}  // namespace sdt
