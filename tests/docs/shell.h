// The shell in which a page's commands run, one after the other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

class Shell {
 public:
  // `copied` are the system's files that may be probed. Needs root.
  Shell(const std::vector<std::string>& copied, bool unprivileged);
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  // Ends what still runs in it.
  ~Shell();

  // Where it starts.
  [[nodiscard]] const Scratch& directory() const { return directory_; }

  struct Ran {
    int status = 0;
    std::string output_path;  // of both streams; a job in the background goes on writing there
  };
  Ran run(const std::string& command);

 private:
  Scratch directory_;
  Scratch own_;
  std::optional<Child> bash_;
  unsigned commands_ = 0;
};

}  // namespace sdt::test
