// Running programs under the in-process engine, without privileges.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/files.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

using Counts = std::map<std::string, std::uint64_t>;

class InProcess : public testing::Test {
 protected:
  // The answer goes to a file, which leaves standard output to the program.
  [[nodiscard]] Command tracing(const Command& flags, const Command& program) const {
    return Command{tracer_, "--engine", "inprocess", "--json", "-o", answer_} + flags +
           Command{"--"} + program;
  }

  [[nodiscard]] Result trace(const Command& flags, const Command& program) const {
    return run(tracing(flags, program), {.unprivileged = true});
  }

  [[nodiscard]] std::vector<nlohmann::json> answer(const std::string& type) const {
    std::vector<nlohmann::json> found;
    for (const std::string& line : lines(read_file(answer_))) {
      if (auto record = nlohmann::json::parse(line); record["type"] == type)
        found.push_back(record);
    }
    return found;
  }

  [[nodiscard]] Counts counts() const {
    Counts counts;
    for (const auto& row : answer("count"))
      counts[row["probe"]] += row["count"].get<std::uint64_t>();
    return counts;
  }

  Scratch scratch_;
  std::string tracer_ = scratch_.copy_tool("sdt-trace");
  std::string answer_ = scratch_ / "answer.json";
};

}  // namespace sdt::test
