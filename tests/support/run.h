// Running programs from a test. Every wait has a deadline, past which it throws.
#pragma once

#include <sys/types.h>

#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"

namespace sdt::test {

using Command = std::vector<std::string>;

struct RunOptions {
  std::vector<std::string> env;  // "NAME=value", on top of the test's own
  std::string directory;
  bool unprivileged = false;  // as `nobody`, when the test runs as root
};

struct Result {
  int status = 0;  // 128 + N after signal N
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Result& result);

// A program in the background, with a pipe to its standard input. Killed if it is still running
// when this object goes.
class Child {
 public:
  explicit Child(const Command& command, const RunOptions& options = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string pid_text() const { return std::to_string(pid_); }
  // All that it has written so far.
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;

  void await_out(std::string_view text);
  void await_err(std::string_view text);
  // The next whole line of its standard output that this call has not returned yet.
  std::string read_line();
  void send(std::string_view input);
  void signal(int number);
  // Closes its standard input and waits for its end.
  Result finish();

 private:
  bool has_ended();
  void await(const std::function<bool()>& condition, const std::string& what);

  std::string name_;
  pid_t pid_ = -1;
  int status_ = -1;
  std::size_t lines_end_ = 0;
  UniqueFd input_;
  UniqueFd out_;
  UniqueFd err_;
};

Result run(const Command& command, const RunOptions& options = {});
// Standard output of a step that must succeed; throws with its messages if it does not.
std::string output_of(const Command& command, const RunOptions& options = {});

// Polls; false if `condition` is still false at the deadline.
bool eventually(const std::function<bool()>& condition, int seconds = 60);

Command operator+(Command left, const Command& right);
// The non-empty lines of `text`.
std::vector<std::string> lines(std::string_view text);

}  // namespace sdt::test
