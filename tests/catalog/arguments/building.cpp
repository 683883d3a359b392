#include "building.h"

#include "base/files.h"
#include "base/text.h"

namespace sdt::test {

std::string build_app(const Scratch& scratch, const Command& compiler, const std::string& name,
                      const std::string& source) {
  scratch.write(name, source);
  output_of(compiler + Command{"-w", "-o", "app", name}, {.directory = scratch.path()});
  return scratch / "app";
}

std::vector<std::string> TracedApp::values() const {
  std::vector<std::string> all;
  for (const auto& event : events) {
    std::vector<std::string> values;
    for (const auto& [name, value] : event.at("args").items()) {
      if (name != "offset") values.push_back(name + "=" + value.dump());
    }
    all.push_back(join(values, " "));
  }
  return all;
}

std::vector<std::string> TracedApp::warnings() const {
  std::vector<std::string> all = lines(result.err);
  std::erase_if(all, [](const std::string& line) { return line.find(": warning: ") == line.npos; });
  return all;
}

TracedApp trace_app(const Scratch& scratch, const Command& flags, const std::string& engine) {
  const std::string output = scratch / "trace.json";
  TracedApp traced{run(Command{tool("sdt-trace"), "--engine", engine, "--json", "-o", output} +
                       flags + Command{"--", scratch / "app"})};
  EXPECT_EQ(traced.result.status, 0) << traced.result;
  for (const std::string& line : lines(try_read_file(output).value_or(""))) {
    auto record = nlohmann::ordered_json::parse(line);
    if (record["type"] == "event") traced.events.push_back(std::move(record));
  }
  return traced;
}

Result list_app(const Scratch& scratch, const std::string& probe, const RunOptions& options) {
  return run({tool("sdt-list"), "-e", probe, scratch / "app"}, options);
}

std::string listed_places(const Result& listing) {
  if (listing.status != 0) return listing.err;
  const auto probe = nlohmann::ordered_json::parse(listing.out)["files"][0]["probes"][0];
  std::vector<std::string> places;
  for (const auto& arg : probe.at("args")) {
    places.push_back(arg["name"].get<std::string>() + "=" + arg["spec"].get<std::string>());
  }
  return join(places, " ");
}

}  // namespace sdt::test
