// sdt-trace: from a question to its answer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sdt {

// The command line, as it was written.
struct TraceOptions {
  std::vector<std::string> files;
  std::optional<std::uint64_t> pid;
  std::optional<std::vector<std::string>> command;
  std::optional<std::string> user;

  std::vector<std::string> probes;
  std::vector<std::string> signatures;
  std::optional<std::uint64_t> max_probes;
  bool wait = false;

  std::optional<std::string> where;
  bool count = false;
  bool annotate = false;
  std::vector<std::string> by;
  std::optional<std::string> hist;
  std::vector<std::string> latency;
  bool events = false;
  bool stack = false;
  std::optional<std::uint64_t> string_size;

  bool json = false;
  std::optional<std::string> output;
  std::optional<std::string> timeline;
  std::optional<std::string> prometheus;
  std::optional<std::uint64_t> max_series;
  std::optional<std::string> interval;
  std::optional<std::string> duration;
  std::optional<std::string> engine;
};

// Returns the exit status.
int run_trace(const TraceOptions& options);

}  // namespace sdt
