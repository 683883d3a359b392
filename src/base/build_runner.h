// Where a build runs its steps: a temporary directory, and a few commands at a time.
#pragma once

#include <csignal>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/messages.h"
#include "base/tooling.h"

namespace sdt {

struct BuildStep {
  std::string purpose;  // "compiling main.c for x86-64-v3"
  Words command;
  std::string settings = "the command";  // what the user can change if it fails: "CC and CFLAGS"
};

// While it lives, a signal that would end the process waits until the directory is removed.
class BuildRunner {
 public:
  explicit BuildRunner(unsigned jobs);
  BuildRunner(const BuildRunner&) = delete;
  BuildRunner& operator=(const BuildRunner&) = delete;
  ~BuildRunner();

  // A path in the directory that no other call returns.
  std::string new_path(std::string_view ending);
  std::string write(std::string_view ending, std::string_view content);

  // Returns the standard output of each step. Their messages are passed on, once where steps
  // repeat them. Throws if a step fails, after the others that had started have ended.
  std::vector<std::string> run(const std::vector<BuildStep>& steps);

 private:
  struct Running;

  Running start(const BuildStep& step, std::size_t index);
  // Removes a step that has ended from `running`.
  Running await_one(std::vector<Running>& running);
  void pass_on(const std::string& messages);

  unsigned jobs_;
  std::string directory_;
  unsigned paths_made_ = 0;
  sigset_t held_{};
  sigset_t former_mask_{};
  int ending_signal_ = 0;
  std::set<std::string> messages_shown_;
  std::unique_ptr<Progress> progress_;
};

}  // namespace sdt
