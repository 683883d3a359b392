// Letting the agent see the few system calls that change what it may do: those that install a
// seccomp filter, run another program, or make a child that shares the memory.
//
// They are caught at libc's own system call instructions, not by replacing libc's functions. So it
// does not matter how the program found the function, or whether libc called it by itself, and a
// sanitizer that replaces the function still gets the call first.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "process/modules.h"
#include "source/inprocess/host_code.h"

namespace sdt::inprocess {

class LibcHooks {
 public:
  // Does nothing to a module that has no C library in it. `index` is its place among the agent's
  // new modules. False if a call is left unseen.
  bool install(ProcessLink& link, const Module& module, std::uint32_t index);

  struct Places {
    std::vector<HookPlace> found;
    bool is_complete = true;
  };

 private:
  // Nearly every process has the same libc, so the latest is enough.
  std::optional<FileId> file_;
  Places places_;
};

}  // namespace sdt::inprocess
