// Following the program through exec. The agent leaves a note of each exec in the shared memory,
// and the agent of the new program takes it away. So a note that stays names an untraced program.
#pragma once

#include <stdint.h>

#include "slots.h"

#pragma GCC visibility push(hidden)

// Makes the program's call of execve or execveat.
long perform_exec(long number, const long arguments[6]);

void remove_exec_note(const struct identity* identity);

#pragma GCC visibility pop
