// A process that outlives the tracer, to withdraw the run's injections if the tracer is killed.
#pragma once

#include <string>

#include "base/unique_fd.h"
#include "process/pid.h"

namespace sdt::inprocess {

class Guardian {
 public:
  explicit Guardian(const std::string& run);
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  // It has nothing to do any more.
  ~Guardian();

  [[nodiscard]] Pid pid() const { return pid_; }

 private:
  Pid pid_{};
  UniqueFd pipe_;  // whose closing wakes it
};

}  // namespace sdt::inprocess
