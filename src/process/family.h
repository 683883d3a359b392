// The processes on this machine, and who is whose child.
#pragma once

#include <optional>
#include <vector>

#include "process/pid.h"

namespace sdt {

std::vector<Pid> all_processes();

// Children, their children and so on, as far as they are alive now. This process, and what it has
// started, is never among them.
std::vector<Pid> descendants_of(Pid ancestor);

// Empty for a process that has gone.
std::vector<Pid> threads_of(Pid process);
// 0 where there is none.
Pid parent_of(Pid process);

// The process that a thread belongs to; none if there is no such thread.
std::optional<Pid> process_of_thread(Pid thread);

}  // namespace sdt
