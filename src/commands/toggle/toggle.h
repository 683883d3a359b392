#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sdt {

struct ToggleOptions {
  std::vector<std::string> descriptions;
  std::vector<std::string> actions;  // must be one of "on", "off" and "status"
  std::optional<std::uint64_t> pid;
  bool json = false;
};

// sdt-toggle. Returns the exit status.
int run_toggle(const ToggleOptions& options);

}  // namespace sdt
