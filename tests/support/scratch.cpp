#include "support/scratch.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/files.h"
#include "support/environment.h"

namespace sdt::test {

namespace fs = std::filesystem;

Scratch::Scratch() : path_(fs::canonical(fs::temp_directory_path()) / "sdt-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw system_error(path_, "create it", errno);
  ::chmod(path_.c_str(), 0777);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view content) const {
  std::string file = *this / name;
  fs::create_directories(fs::path(file).parent_path());
  if (!(std::ofstream(file, std::ios::binary) << content << std::flush)) {
    throw system_error(file, "write it", errno);
  }
  return file;
}

std::string Scratch::copy(const std::string& from, const std::string& name) const {
  std::string file = *this / (name.empty() ? std::string(base_name(from)) : name);
  fs::create_directories(fs::path(file).parent_path());
  fs::copy_file(from, file, fs::copy_options::overwrite_existing);
  return file;
}

std::string Scratch::copy_tool(const std::string& name) const {
  if (fs::exists(build_path("lib")) && !fs::exists(*this / "lib")) {
    fs::copy(build_path("lib"), *this / "lib", fs::copy_options::recursive);
  }
  return copy(tool(name), "bin/" + name);
}

}  // namespace sdt::test
