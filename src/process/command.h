// Starting the command that is to be traced.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "process/pid.h"
#include "process/user.h"

namespace sdt {

// The file that a shell would run for `name`. Throws an Error if there is none.
std::string find_program(const std::string& name);

struct CommandOptions {
  std::vector<std::string> environment;  // "NAME=value", on top of our own
  std::vector<int> inherited_fds;        // stay open in the command, under the same numbers
  std::optional<User> user;
  int output_fd = -1;  // its standard output and error, in place of ours
};

// A child that waits before its exec, so that a tracer can get ready for its pid. If we die before
// release() it never runs; if we die after, it runs on.
class Command {
 public:
  explicit Command(const std::vector<std::string>& words, const CommandOptions& options = {});
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  [[nodiscard]] Pid pid() const { return pid_; }
  // Becomes readable when the command ends.
  [[nodiscard]] int end_fd() const { return pidfd_.get(); }

  // Returns once the exec is past the point of failing. Throws an Error if it failed.
  void release();
  [[nodiscard]] bool has_ended() const;
  // The exit status, 128 + N after signal N. None for a command that still ran: that gets SIGTERM,
  // as do the descendants that it then leaves behind, and SIGKILL if it does not obey in time.
  std::optional<int> finish();
  // After finish(): the signal that ended it, unless that was our own.
  [[nodiscard]] std::optional<int> fatal_signal() const { return fatal_signal_; }
  [[nodiscard]] const std::string& program() const { return program_; }

 private:
  void terminate() const;

  std::string program_;
  Pid pid_{};
  UniqueFd pidfd_;
  UniqueFd channel_;  // carries the release one way, and a failed exec's errno the other
  bool is_reaped_ = false;
  std::optional<int> exit_status_;
  std::optional<int> fatal_signal_;
};

// A descriptor that stays bound to the process, and becomes readable when it ends. Empty, with
// errno set, on failure.
UniqueFd open_pidfd(Pid pid);
// Whether the process behind `pidfd` ends within that time.
bool ends_within(int pidfd, int milliseconds);

}  // namespace sdt
