// Learning of the program's seccomp filters before any of them can kill it for a call of ours.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "calls.h"

#pragma GCC visibility push(hidden)

// At start-up: takes over what the tracer, or the agent before the exec, knew.
void inherit_verdict(const char digits[SDT_VERDICT_DIGITS]);
void write_verdict(char digits[SDT_VERDICT_DIGITS]);

// Whether this thread has a filter that the agent has not seen. It opens and reads a file, so it is
// for where the loader has just done the same, or is about to.
bool has_unseen_filter(void);

// Makes the program's call of prctl or seccomp.
long perform_restriction(long number, const long arguments[6]);

#pragma GCC visibility pop
