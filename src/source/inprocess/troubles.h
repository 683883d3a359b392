// What the agents have left in the shared memory about things that went wrong.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "process/pid.h"
#include "source/inprocess/shared_memory.h"

namespace sdt::inprocess {

class TroubleWatch {
 public:
  explicit TroubleWatch(sdt_shared& shared) : shared_(shared) {}

  // Warns of each kind of trouble once, and of processes that died of one of the agent's calls; no
  // agent makes that call again. Cheap to call often.
  void look(Pid command, bool is_last);

 private:
  using Clock = std::chrono::steady_clock;
  struct Trail {
    std::uint64_t word = 0;
    Clock::time_point since;
  };

  void examine(const Trail& trail, Pid command, bool is_last);

  sdt_shared& shared_;
  std::array<bool, SDT_TROUBLE_COUNT> has_warned_{};
  std::array<Trail, SDT_TRAILS> trails_{};
  std::uint64_t fatal_calls_ = 0;
  Clock::time_point next_look_;
};

}  // namespace sdt::inprocess
