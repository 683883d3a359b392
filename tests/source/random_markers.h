// A seeded program whose markers have every form of operand, and what each hit's values are.
#pragma once

#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

namespace sdt::test {

using Json = nlohmann::json;

struct KnownHit {
  std::string probe;
  Json args;  // null for a value that cannot be read
};

// Its probes are byhand:p0 to byhand:p4. They have the integers `a` and `b`, the text `s` and the
// double `x`; p3 lacks `b`, and p4 `s`.
struct RandomMarkers {
  explicit RandomMarkers(std::mt19937_64& random);

  std::string assembly;  // for a program at a fixed address, after marker.inc
  std::string provider_file;
  std::vector<KnownHit> hits;
};

}  // namespace sdt::test
