#pragma once

#include <string>

namespace sdt {

struct SourceLine {
  std::string path;
  int number = 0;
  bool operator==(const SourceLine&) const = default;
};

}  // namespace sdt
