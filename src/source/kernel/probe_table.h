// A module's planned sites become uprobes, and the tables that their cookies lead to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/planner.h"
#include "source/kernel/program.h"

namespace sdt::kernel {

struct ModuleProbes {
  const ModulePlan* plan = nullptr;
  std::vector<Probe> probes;             // one for each address, in their order
  std::set<FileOffset> needless;         // of those, since a budget
  std::set<LinkAddr> manual_semaphores;  // those that the kernel does not raise for us
};

class ProbeTable {
 public:
  ProbeTable(const Program& program, Planner& planner);

  // Fills the kernel's tables the first time that it sees the plan.
  ModuleProbes& probes_of(const ModulePlan& plan);

  // Arms the probes for one process or, with pid 0, for all. A probe that the kernel refuses is
  // reported and dropped for good. False if the process is gone.
  bool attach(ModuleProbes& module, pid_t pid, Links& links);

  [[nodiscard]] std::size_t probe_count() const;

  // Finds the probes that a budget has made needless. If there are new ones, those that are
  // attached from now on are of the next turn, and count only after begin_turn().
  bool prepare_turn();
  void begin_turn() const;

 private:
  std::optional<std::uint32_t> load_program(const HitProgram& program);
  std::optional<std::uint64_t> make_stop(const SitePlan& plan);
  void add_waypoints(ModuleProbes& module);
  void append_stop(Probe& probe, std::uint64_t stop);
  [[nodiscard]] std::vector<const SitePlan*> sites_at(const Probe& probe) const;

  int try_attach(const ModuleProbes& module, std::span<const Probe> probes, pid_t pid,
                 Links& links) const;
  bool attach_or_split(ModuleProbes& module, std::span<Probe> probes, pid_t pid, Links& links);
  bool attach_with_other_counters(ModuleProbes& module, std::span<Probe> probes, pid_t pid,
                                  Links& links);

  const Program& program_;
  Planner& planner_;
  SharedMemory<hit_step> steps_;
  SharedMemory<std::uint64_t> next_stops_;
  std::map<const ModulePlan*, ModuleProbes> modules_;
  std::unordered_map<const HitProgram*, std::uint32_t> loaded_;  // where each lies in `steps_`
  std::uint32_t steps_used_ = 0;
  bool is_odd_turn_ = false;
};

}  // namespace sdt::kernel
