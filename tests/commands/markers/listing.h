// Reading what sdt-list prints, and judging what any command says when it refuses.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

using nlohmann::json;

inline std::string marker_fixture(const std::string& name) { return fixture("markers/" + name); }

inline json listed_files(const Command& arguments, const RunOptions& options = {}) {
  return json::parse(output_of(Command{tool("sdt-list")} + arguments, options)).at("files");
}

inline json listed_markers(const Command& arguments) {
  return listed_files(arguments).at(0).at("markers");
}

inline std::uint64_t from_hex(const json& text) {
  return std::stoull(text.get<std::string>(), nullptr, 16);
}

// No data, and one line that has a cause and a remedy.
inline void expect_refusal(const Result& result, int status, const std::string& cause) {
  EXPECT_EQ(result.status, status) << result;
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(lines(result.err), testing::ElementsAre(testing::AllOf(testing::HasSubstr(cause),
                                                                     testing::HasSubstr("; "))));
}

inline void expect_valid(const std::string& document, const std::string& schema) {
  const Scratch scratch;
  const Result result =
      run({"/usr/bin/python3", "-m", "jsonschema", "-i", scratch.write("document", document),
           source_path("schemas/" + schema + ".schema.json")});
  EXPECT_EQ(result.status, 0) << result;
}

constexpr const char* kJsonSchemaModule = "/usr/lib/python3/dist-packages/jsonschema";

}  // namespace sdt::test
