#include "probing.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "catalog/selector.h"

namespace sdt::test {

std::vector<Site> sites_of(const std::string& path, const std::vector<std::string>& descriptions) {
  Selector selector(parse_descriptions(descriptions));
  std::vector<Site> sites = selector.select(open_module(path));
  selector.require_matches(path);
  return sites;
}

std::string refusal_of(const std::string& path, const std::string& description) {
  try {
    sites_of(path, {description});
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string short_names(const std::vector<Site>& sites) {
  std::vector<std::string> names;
  names.reserve(sites.size());
  for (const Site& site : sites) names.push_back(site.name + (site.problem ? "!" : ""));
  return join(names, " ");
}

std::vector<std::string> Traced::rows(const std::string& type,
                                      const std::vector<std::string>& pointers) const {
  std::vector<std::string> found;
  for (const std::string& line : records) {
    const auto record = nlohmann::json::parse(line);
    if (record["type"] != type) continue;
    std::vector<std::string> values;
    for (const std::string& text : pointers) {
      const nlohmann::json::json_pointer pointer(text);
      if (!record.contains(pointer)) continue;
      const auto& value = record[pointer];
      const std::string shown = value.is_string() ? value.get<std::string>() : value.dump();
      values.push_back(text == "/probe" ? shown.substr(shown.find(':') + 1) : shown);
    }
    found.push_back(join(values, " "));
  }
  return found;
}

Traced trace_with(const std::string& engine, const Scratch& scratch, const Command& flags,
                  const Command& command, const RunOptions& options) {
  const std::string output = scratch.write("trace.json", "");
  const Command tracer{tool("sdt-trace"), "--engine", engine, "--json", "-o", output};
  Traced traced{run(tracer + flags + Command{"--"} + command, options)};
  traced.records = lines(read_file(output));
  return traced;
}

}  // namespace sdt::test
