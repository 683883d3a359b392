#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sdt {

struct ListOptions {
  std::vector<std::string> descriptions;
  std::vector<std::string> paths;
  std::optional<std::uint64_t> pid;
  bool table = false;
  bool inlined = false;
  bool values = false;
};

// sdt-list. Returns the exit status.
int run_list(const ListOptions& options);

}  // namespace sdt
