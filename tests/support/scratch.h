#pragma once

#include <string>
#include <string_view>

namespace sdt::test {

// A temporary directory that any user may enter and write, removed with all that it holds.
// Probes bind to a file, so a test that probes a program copies it here first: then tests can run
// side by side.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  // Each creates the directories on the way and returns the new file's path.
  std::string write(const std::string& name, std::string_view content) const;
  std::string copy(const std::string& from, const std::string& name = "") const;
  // Copies a command, and build/lib, to where an unprivileged user can run them.
  std::string copy_tool(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace sdt::test
