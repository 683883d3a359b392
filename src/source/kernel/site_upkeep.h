// What attaching alone does not see to in a process: the semaphores that the kernel misses, and the
// sites that its uprobes do not reach.
#pragma once

#include <set>
#include <span>

#include "source/kernel/manual_semaphores.h"
#include "source/kernel/probe_table.h"
#include "source/kernel/warn_once.h"

namespace sdt::kernel {

// Whether the process has ended. Also true for a moment in the middle of an exec.
bool is_gone(Pid pid);
bool has_exited(Pid pid);

// Whether a process could load the file twice, and the kernel would then miss a semaphore.
bool can_lose_second_copy(const ModuleProbes& module);

class SiteUpkeep {
 public:
  // For a process in which the sites are attached, with all the modules that it has.
  void tend(Pid pid, const ModuleProbes& module, std::span<const Module> modules);
  // The same for all processes, as far as they need it.
  void tend_all_users(const ModuleProbes& module);
  void lower_semaphores() { manual_semaphores_.lower_all(); }

 private:
  void raise_semaphores(Pid pid, const ModuleProbes& module,
                        const std::vector<const Module*>& copies);
  void check_reach(Pid pid, const ModuleProbes& module, const Module& loaded);

  ManualSemaphores manual_semaphores_;
  std::set<const ModuleProbes*> loaded_twice_;  // by any process
  std::set<const ModuleProbes*> out_of_reach_;  // the same
  WarnOnce warn_once_;
};

}  // namespace sdt::kernel
