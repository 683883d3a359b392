// Running a seccomp filter as the kernel would, to see what it would do to the agent's calls.
#pragma once

#include <linux/filter.h>
#include <stdint.h>

// The calls that the filter does not plainly allow. It need not be a valid program.
__attribute__((visibility("hidden"))) uint64_t calls_stopped_by(const struct sock_fprog* filter);
