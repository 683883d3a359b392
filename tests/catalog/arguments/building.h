// Building a small program from text, and listing or tracing it.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

// Writes `source` to the file `name` and compiles it, there, to "app". Returns the program's path.
std::string build_app(const Scratch& scratch, const Command& compiler, const std::string& name,
                      const std::string& source);

struct TracedApp {
  Result result;
  std::vector<nlohmann::ordered_json> events;

  // One for each event, without `offset`: "a=1 b=null".
  [[nodiscard]] std::vector<std::string> values() const;
  [[nodiscard]] std::vector<std::string> warnings() const;
};

TracedApp trace_app(const Scratch& scratch, const Command& flags,
                    const std::string& engine = "kernel");

// Of the first selected probe: "a=-4@%rdi b=", where b is unavailable.
std::string listed_places(const Result& listing);
Result list_app(const Scratch& scratch, const std::string& probe, const RunOptions& options = {});

}  // namespace sdt::test
