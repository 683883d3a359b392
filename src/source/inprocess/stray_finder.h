// Finding the command's processes that run without an agent. Agents leave a note of each exec that
// they see, so a program is named however short its life. To find the rest, such as the children of
// such a program, we look through /proc from time to time.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "process/pid.h"
#include "source/inprocess/shared_memory.h"

namespace sdt::inprocess {

// Also true of one that has not been reaped.
bool has_ended(Pid pid);

class StrayFinder {
 public:
  // `variable` is how the agent's "NAME=value" begins.
  StrayFinder(const RingMemory& rings, std::string agent_path, std::string variable);

  // From now on `adopt` is given each stray, and returns the warning about it, if there is to be
  // one.
  using Adopt = std::function<std::string(Pid pid, const std::string& name)>;
  void offer_strays_to(Adopt adopt) { adopt_ = std::move(adopt); }

  // A warning for each stray among `command` and its descendants. Cheap to call often: it looks
  // only when it is time to.
  std::vector<std::string> look(Pid command, bool is_last);
  // The warning for a live process whose agent has given up.
  std::string name_stray(Pid command, Pid pid, const std::string& why);

  // The live processes that come from the command, whoever their parents are now.
  [[nodiscard]] std::vector<Pid> survivors() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Sighting {
    std::uint64_t ticket = 0;
    Clock::time_point time;
  };

  void look_at_notes(Pid command, bool is_last, std::vector<std::string>& warnings);
  void look_at_processes(Pid command, std::vector<std::string>& warnings);
  // None while the agent may yet start; empty where nothing is missed without it.
  [[nodiscard]] std::optional<std::string> why_stray(const sdt_exec& note, Clock::duration age,
                                                     bool is_last) const;
  // Empty for a process that has an agent or may yet get one.
  [[nodiscard]] std::string why_stray(Pid pid) const;
  [[nodiscard]] std::string environment_obstacle(Pid pid) const;
  // Empty for a program that has been named already.
  std::string warning(Pid command, Pid pid, const std::string& name, const std::string& why);

  sdt_shared& shared_;
  FileId rings_;
  Adopt adopt_;
  std::string agent_path_;
  std::string variable_;
  std::array<Sighting, SDT_EXECS> sightings_{};
  std::map<Pid, std::string> suspects_;  // of the last look
  std::set<std::pair<Pid, std::string>> named_;
  Clock::time_point next_look_;
  Clock::time_point next_search_;
};

}  // namespace sdt::inprocess
