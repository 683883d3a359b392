// What the flags of sdt-trace ask for, checked against one another.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "commands/trace/trace.h"
#include "source/source.h"

namespace sdt {

enum class EngineChoice : std::uint8_t { automatic, kernel, inprocess };

struct Request {
  Target target;
  EngineChoice engine = EngineChoice::automatic;
  Selection selection;
  // A timeline needs every event, so with one the answer is `events` even if totals are wanted.
  Question question;
  bool wants_totals = false;
  bool prints = true;  // false where a timeline or metrics are the only output
  std::optional<std::chrono::nanoseconds> interval;
  std::optional<std::chrono::nanoseconds> duration;
};

// Reads the provider files too. Throws a UsageError for flags that are wrong or do not go together.
Request make_request(const TraceOptions& options);

}  // namespace sdt
