#pragma once

#include <string>

namespace sdt::test {

// Moves the test, and what it starts from now on, into a mount namespace of its own, with tracefs
// at /sys/kernel/tracing and debugfs where perf and bpftrace look for it. Needs root.
// The events inside are still the whole machine's: give them names of the test's own.
std::string mount_private_tracefs();

}  // namespace sdt::test
