// The semaphores that the kernel counts, in a process that has loaded their file more than once.
//
// For each breakpoint that it writes or removes, in whichever copy, the kernel changes the count in
// the lowest writable mapping of the moment. So one copy is never raised, and a count can be taken
// from a copy that never had it, which leaves the breakpoint or the semaphore behind.
#pragma once

#include <set>

#include "source/kernel/probe_table.h"

namespace sdt::kernel {

std::set<LinkAddr> counted_semaphores(const ModuleProbes& module);

// Moves the counts to where the kernel will take them from. Throws an Error.
void settle_counts(Pid pid, const ModuleProbes& module);

}  // namespace sdt::kernel
