#include "commands/trace/traced_shop.h"

namespace sdt::test {

std::vector<Json> records(const std::string& output, const std::string& type) {
  std::vector<Json> found;
  for (const std::string& line : lines(output.substr(0, output.rfind('\n') + 1))) {
    Json record = Json::parse(line);
    if (record.at("type") == type) found.push_back(std::move(record));
  }
  return found;
}

std::vector<Json> records(const Result& result, const std::string& type) {
  EXPECT_EQ(result.status, 0) << result.err;
  return records(result.out, type);
}

std::string column(const std::vector<Json>& records, const std::string& pointer) {
  Json values = Json::array();
  for (const Json& record : records) values.push_back(record.at(Json::json_pointer(pointer)));
  return values.dump();
}

void Questions::SetUp() {
  if (GetParam().needs_root) {
    REQUIRE_ROOT();
  } else {
    copied_tracer_ = scratch_.copy_tool("sdt-trace");
  }
}

Command Questions::tracer(const Command& flags) const {
  Command program{tool("sdt-trace")};
  if (is_root() && !GetParam().needs_root) {
    // By its path, since the shell of a guest has a lesser one built in.
    program = {"/usr/bin/setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
               copied_tracer_};
  }
  return program + Command{"--engine", GetParam().name} + flags;
}

Command Questions::on_shop(const Command& flags, const std::string& scene) const {
  return tracer(flags) + Command{"--", shop_, scene};
}

Result Questions::ask(const Command& flags, const std::string& scene) const {
  return run(on_shop(flags, scene));
}

std::vector<Json> Questions::ask_json(const Command& flags, const std::string& scene,
                                      const std::string& type) const {
  return records(ask(flags + Command{"--json"}, scene), type);
}

}  // namespace sdt::test
