#pragma once

#include <string>

#include "base/unique_fd.h"
#include "support/run.h"

namespace sdt::test {

// A pseudo-terminal, seen from the side of its user.
class Terminal {
 public:
  Terminal();

  // Makes this the command's controlling terminal. Its standard streams stay as they are, but for
  // `redirections`, in which the terminal is &3.
  [[nodiscard]] Command controlling(const Command& command,
                                    const std::string& redirections = "") const;
  void type_ctrl_c() const;
  void resize(int rows, int columns) const;
  // All that has been written to it so far.
  const std::string& shown();

 private:
  UniqueFd keyboard_;
  std::string shown_;
};

}  // namespace sdt::test
