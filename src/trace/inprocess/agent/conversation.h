// The agent's side of protocol.h.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// Takes a copy of SDT_AGENT_VARIABLE's value; false if the environment has none.
bool find_tracer(char* const* environment);

// Tells the tracer of the new modules, and patches them as it says. False if it does not answer.
bool report_modules(size_t count, uint64_t unhooked_loader_event);

void on_hit(void);
void on_loader_event(void);

#pragma GCC visibility pop
