// The semaphores that the kernel's counter does not reach.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "process/modules.h"

namespace sdt::kernel {

// Before a semaphore is raised, a guardian process is started for it. When we end, however we end,
// the guardian lowers it in every process that maps the file: children inherit it raised.
class ManualSemaphores {
 public:
  ManualSemaphores() = default;
  ManualSemaphores(const ManualSemaphores&) = delete;
  ManualSemaphores& operator=(const ManualSemaphores&) = delete;
  ~ManualSemaphores() { lower_all(); }

  // `loaded` is the module as that process has it. Throws an Error if its memory is closed to us.
  void raise_in(Pid pid, const Module& loaded, const std::set<LinkAddr>& semaphores);
  // Returns once they are down.
  void lower_all();

 private:
  struct Guardian {
    pid_t pid = 0;
    UniqueFd lifeline;
  };

  void guard(const ElfFile& file, const std::set<LinkAddr>& semaphores);

  std::vector<Guardian> guardians_;
  std::map<FileId, std::set<LinkAddr>> guarded_;
};

}  // namespace sdt::kernel
