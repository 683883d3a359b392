// How large the shared memory is to be, and what agents are told of the run.
#pragma once

#include "query/planner.h"
#include "source/inprocess/agent/shared.h"

namespace sdt::inprocess {

// It has fewer slots and chunks, and a smaller heap, where this process has a limit on its address
// space or its files.
sdt_geometry choose_geometry(const Planner& planner);

}  // namespace sdt::inprocess
