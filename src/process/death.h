// How a process has ended, also where it is not our child.
#pragma once

#include <optional>
#include <string>

#include "process/pid.h"

namespace sdt {

// `pidfd` is from while it ran. None unless a signal has killed it, and that can still be known:
// before Linux 6.15, only until its parent has waited for it.
std::optional<int> fatal_signal_of(Pid pid, int pidfd);

// "SIGKILL".
std::string signal_name(int number);

}  // namespace sdt
