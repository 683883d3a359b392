#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sdt {

struct AttachOptions {
  std::vector<std::string> descriptions;
  std::vector<std::string> files;
  std::optional<std::uint64_t> pid;
  std::optional<std::string> tracefs;
  std::optional<std::string> group;
  std::optional<std::uint64_t> max_probes;
  bool inlined = false;
  bool dry_run = false;
  bool enable = false;
  bool remove = false;
  bool list = false;
};

// sdt-attach. Each returns the exit status; the first checks the options and calls another.
int run_attach(const AttachOptions& options);
int add_events(const AttachOptions& options);
int remove_events(const AttachOptions& options);

}  // namespace sdt
