#include "support/environment.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace sdt::test {

std::string source_path(const std::string& relative) { return SDT_SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return SDT_BINARY_DIR "/" + relative; }
std::string tool(const std::string& name) { return build_path("bin/" + name); }
std::string fixture(const std::string& relative) { return build_path("fixtures/" + relative); }

std::string system_library(const std::string& name) { return SDT_LIBRARY_DIR "/" + name; }

bool is_root() { return ::geteuid() == 0; }

bool has_program(const std::string& name_or_path) {
  if (name_or_path.find('/') != std::string::npos) return has_file(name_or_path);
  const char* const path = std::getenv("PATH");
  for (const auto directory : split(path != nullptr ? path : "", ':')) {
    if (::access((std::string(directory) + "/" + name_or_path).c_str(), X_OK) == 0) return true;
  }
  return false;
}

bool has_file(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool wants_full_matrix() { return std::getenv("SDT_TEST_FULL") != nullptr; }

}  // namespace sdt::test
