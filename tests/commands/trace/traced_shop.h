// Asking sdt-trace about a private copy of the shop fixture.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

using Json = nlohmann::ordered_json;

struct TestedEngine {
  const char* name = nullptr;
  bool needs_root = false;
};

// The lines of this type, from a run that must have succeeded.
std::vector<Json> records(const Result& result, const std::string& type);
// The same from any output; an unfinished last line is left out.
std::vector<Json> records(const std::string& output, const std::string& type);
// One member of each, by JSON pointer, as the text of an array.
std::string column(const std::vector<Json>& records, const std::string& pointer);

class Questions : public testing::TestWithParam<TestedEngine> {
 protected:
  void SetUp() override;

  // sdt-trace with this engine and these flags; as `nobody` where the engine needs no root.
  [[nodiscard]] Command tracer(const Command& flags) const;
  [[nodiscard]] Command on_shop(const Command& flags, const std::string& scene) const;
  [[nodiscard]] Result ask(const Command& flags, const std::string& scene) const;
  [[nodiscard]] std::vector<Json> ask_json(const Command& flags, const std::string& scene,
                                           const std::string& type) const;

  Scratch scratch_;
  std::string shop_ = scratch_.copy(fixture("questions/shop"));
  std::string copied_tracer_;
};

}  // namespace sdt::test
