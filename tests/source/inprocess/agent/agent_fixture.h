// Running sdt-trace on private copies of the programs in fixtures/agent.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

using Json = nlohmann::json;

class AgentFixture : public testing::Test {
 protected:
  // The answer goes to a file, which leaves standard output to the program.
  [[nodiscard]] Command tracing(const Command& flags, const Command& program) const;
  // As `nobody`, unless the engine is the kernel's.
  Result trace(const Command& flags, const Command& program) const;

  // The lines of this type from the last run.
  [[nodiscard]] std::vector<Json> answer(const std::string& type) const;
  // One argument of each event, as the text of an array.
  [[nodiscard]] std::string values_of(const std::string& argument) const;
  [[nodiscard]] std::uint64_t total_count() const;
  [[nodiscard]] std::uint64_t lost(const std::string& reason) const;

  [[nodiscard]] std::string copy(const std::string& name) const;

  Scratch scratch_;
  std::string engine_ = "inprocess";
  std::string tracer_ = scratch_.copy_tool("sdt-trace");
};

inline const RunOptions kAsNobody{.unprivileged = true};

MATCHER(IsQuiet, "ended well and warned of nothing") {
  return arg.status == 0 && arg.err.find("warning") == std::string::npos;
}

}  // namespace sdt::test
