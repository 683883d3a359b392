#include "agent_fixture.h"

#include "base/files.h"

namespace sdt::test {

Command AgentFixture::tracing(const Command& flags, const Command& program) const {
  return Command{tracer_, "--engine", engine_, "--json", "-o", scratch_ / engine_} + flags +
         Command{"--"} + program;
}

Result AgentFixture::trace(const Command& flags, const Command& program) const {
  return run(tracing(flags, program), {.unprivileged = engine_ != "kernel"});
}

std::vector<Json> AgentFixture::answer(const std::string& type) const {
  std::vector<Json> found;
  for (const std::string& line : lines(read_file(scratch_ / engine_))) {
    if (Json record = Json::parse(line); record["type"] == type) found.push_back(record);
  }
  return found;
}

std::string AgentFixture::values_of(const std::string& argument) const {
  Json values = Json::array();
  for (Json& event : answer("event")) values.push_back(event["args"][argument]);
  return values.dump();
}

std::uint64_t AgentFixture::total_count() const {
  std::uint64_t total = 0;
  for (const Json& row : answer("count")) total += row["count"].get<std::uint64_t>();
  return total;
}

std::uint64_t AgentFixture::lost(const std::string& reason) const {
  std::uint64_t total = 0;
  for (const Json& line : answer("lost")) {
    if (line["reason"] == reason) total += line["count"].get<std::uint64_t>();
  }
  return total;
}

std::string AgentFixture::copy(const std::string& name) const {
  return scratch_.copy(fixture(name));
}

}  // namespace sdt::test
