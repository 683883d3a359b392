#pragma once

#include <map>

#include "commands/trace/traced_shop.h"

namespace sdt::test {

using Counts = std::map<std::string, std::uint64_t>;

// By the probe's name without its module, and then the values of its keys.
inline Counts counts_of(const Result& result) {
  Counts counts;
  for (const Json& row : records(result, "count")) {
    std::string name = row["probe"];
    name.erase(0, name.find(':') + 1);
    for (const Json& value : row.value("by", Json::object())) name += " " + value.dump();
    if (row["count"] != 0) counts[name] += row["count"].get<std::uint64_t>();
  }
  return counts;
}

// Copies a fixture, and the library that it needs if it has one.
inline std::string copy_fixture(const Scratch& scratch, const std::string& program,
                                const std::string& library = "") {
  if (!library.empty()) scratch.copy(fixture("aarch64/libaarch64_" + library + ".so"));
  return scratch.copy(fixture("aarch64/aarch64_" + program));
}

}  // namespace sdt::test
