// Finding the command's processes that run without an agent. Nothing tells us of an exec, so we
// look from time to time, and miss those that end between two looks.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "process/pid.h"

namespace sdt::inprocess {

class StrayFinder {
 public:
  // `rings_fd` is the memory that every agent maps. `variable` is the agent's "NAME=value".
  StrayFinder(int rings_fd, std::string agent_path, std::string variable);

  // A warning for each stray among `command` and its descendants. Cheap to call often: it looks
  // only when it is time to.
  std::vector<std::string> look(Pid command);

 private:
  // Empty for a process that has an agent or may yet get one.
  [[nodiscard]] std::string why_stray(Pid pid) const;
  [[nodiscard]] std::string environment_obstacle(Pid pid) const;

  FileId rings_;
  std::string agent_path_;
  std::string variable_;
  std::map<Pid, std::string> suspects_;  // of the last look
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace sdt::inprocess
