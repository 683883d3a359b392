// Keeps our breakpoints from killing processes that read their own code, and ends the harm where
// one has died all the same.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "process/mappings.h"
#include "source/kernel/breakpoints.h"

namespace sdt::kernel {

class Safeguards {
 public:
  Safeguards(const Program& program, Breakpoints& breakpoints)
      : program_(program), breakpoints_(breakpoints) {}

  // To be called before probes become wide: from then on every process is our concern.
  void watch_strangers();
  // "process 12 runs it under valgrind, which ...", if wide probes in the file would kill one.
  [[nodiscard]] std::optional<std::string> danger_of_wide(const ElfFile& file) const;

  // A process that is not held has begun a program. If that may read our breakpoints, it is looked
  // at again and again, to get there first.
  void on_exec(Pid pid);
  [[nodiscard]] std::chrono::milliseconds time_to_next_look() const;
  void look();

  // A supervised thread has run into a breakpoint. True if that was a copy of ours, and is gone.
  bool repair_trap(Pid pid, RuntimeAddr breakpoint);
  // The signal has been delivered.
  void on_trap(const bpf::trap& trap);
  // Copies that nobody has run into yet would outlive the run.
  void repair_moved_code(const std::vector<Pid>& members);

 private:
  using Clock = std::chrono::steady_clock;
  struct Suspect {
    Clock::time_point since;
    Clock::time_point next_look;
    bool is_translator = false;
  };

  bool look_at(Pid pid, const Suspect& suspect);
  void repair_moved_code_in(Pid pid, const std::vector<Mapping>& mappings);
  void report_copy(Pid pid, const ElfFile& file);
  void on_stray_breakpoint(const bpf::trap& trap, const std::string& victim);
  void on_giving_up(const std::string& victim, const std::string& name);

  const Program& program_;
  Breakpoints& breakpoints_;
  std::map<Pid, Suspect> suspects_;
  std::set<FileId> copied_files_;
  WarnOnce warn_once_;
};

}  // namespace sdt::kernel
