#pragma once

#include <vector>

#include "process/pid.h"

namespace sdt {

// Says which processes the target left behind, if any. A server that makes itself a daemon would
// else seem to have fallen silent.
void warn_of_survivors(const std::vector<Pid>& pids);

}  // namespace sdt
