// sdt-dtrace: stands in for SystemTap's `dtrace` in a build.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sdt {

struct DtraceOptions {
  bool header = false;       // -h
  bool object = false;       // -G
  bool environment = false;  // --env
  bool use_cpp = false;      // -C
  std::vector<std::string> sources;
  std::optional<std::string> output;
  std::vector<std::string> include_directories;
  std::vector<std::string> definitions;
  std::vector<std::string> undefinitions;
};

// `argv` without the flags that mean something only to other systems' dtrace, such as -64.
std::vector<const char*> without_ignored_flags(int argc, const char* const* argv);

void run_dtrace(const DtraceOptions& options);

}  // namespace sdt
