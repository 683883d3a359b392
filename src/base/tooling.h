// For commands that run the user's compiler: words of a command line, and a place to work in.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sdt {

using Words = std::vector<std::string>;

void append_words(Words& words, const Words& more);

// Splits a variable such as CFLAGS as a shell would, by blanks, quotes and backslashes. Nothing in
// it is expanded or run.
Words split_words(std::string_view text);

// Removed, with all that it holds, when this object goes.
class WorkDirectory {
 public:
  WorkDirectory();
  WorkDirectory(const WorkDirectory&) = delete;
  WorkDirectory& operator=(const WorkDirectory&) = delete;
  ~WorkDirectory();

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace sdt
