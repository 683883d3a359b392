// Building a program of fixtures/values, and reading values in it.
#pragma once

#include <span>

#include "base/files.h"
#include "base/text.h"
#include "catalog/arguments/building.h"

namespace sdt::test {

using Json = nlohmann::ordered_json;

// What an expression must give, as JSON.
struct Reading {
  std::string expression;
  std::string json;
};

inline const Command kCompilersOfC[] = {
    {"gcc", "-O2"}, {"gcc", "-O0"}, {"clang", "-O2"}, {"clang", "-O0"}};

class Values : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    for (const char* program : {"gcc", "clang"}) REQUIRE_PROGRAM(program);
  }

  void build(const Command& compiler, const std::string& name) {
    source_ = read_file(source_path("fixtures/values/" + name));
    name_ = name;
    build_app(scratch_, compiler + Command{"-g", "-I" + source_path("include")}, name, source_);
  }

  void run_there(const Command& command) const {
    output_of(command, {.directory = scratch_.path()});
  }

  // The description of the line that has this text.
  [[nodiscard]] std::string line_with(const std::string& text) const {
    const std::string_view before = std::string_view(source_).substr(0, source_.find(text));
    return name_ + ":" + std::to_string(1 + std::count(before.begin(), before.end(), '\n'));
  }

  [[nodiscard]] TracedApp trace(const Command& flags) const { return trace_app(scratch_, flags); }

  [[nodiscard]] Result ask(const Command& flags, const RunOptions& options = {}) const {
    return run(Command{tool("sdt-trace")} + flags + Command{"--", scratch_ / "app"}, options);
  }

  // At the first hit.
  void expect_readings(const Command& flags, const std::vector<Reading>& readings) const {
    expect_readings(flags, readings, "kernel");
    if (!is_go_) expect_readings(flags, readings, "inprocess");
  }

  void expect_readings(const Command& flags, const std::vector<Reading>& readings,
                       const std::string& engine) const {
    SCOPED_TRACE(engine);
    for (std::span rest(readings); !rest.empty();) {
      const auto some = rest.first(std::min<std::size_t>(rest.size(), 7));
      rest = rest.subspan(some.size());
      std::vector<std::string> shown;
      for (const Reading& each : some) shown.push_back(each.expression);
      const TracedApp traced =
          trace_app(scratch_, flags + Command{"--show", join(shown, ",")}, engine);
      ASSERT_FALSE(traced.events.empty()) << traced.result;
      for (const auto& [expression, json] : some) {
        EXPECT_EQ(traced.events[0]["args"].value(expression, Json("no such key")).dump(), json)
            << expression << "\n"
            << traced.result.err;
      }
    }
  }

  Scratch scratch_;
  std::string name_;
  std::string source_;
  bool is_go_ = false;
};

// One member of each line of this type, as the text of an array.
inline std::string members(const std::string& output, const std::string& type,
                           const std::string& pointer) {
  Json found = Json::array();
  for (const std::string& line : lines(output)) {
    const Json record = Json::parse(line);
    if (record["type"] == type) found.push_back(record.value(Json::json_pointer(pointer), Json()));
  }
  return found.dump();
}

}  // namespace sdt::test
