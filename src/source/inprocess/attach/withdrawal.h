// Taking injections out of processes again, once their tracer has let go or died.
#pragma once

#include <string>
#include <vector>

#include "source/inprocess/attach/stopped_process.h"

namespace sdt::inprocess {

// Whether a tracer that still listens has an agent in the process, injected or preloaded.
bool has_live_agent(const ProcessMemory& memory, const std::vector<Mapping>& mappings);
// `run` is the word in the injection's name; empty for any.
bool has_injection(const std::vector<Mapping>& mappings, const std::string& run);
// Whether it runs in its parent's memory, as after vfork.
bool shares_parents_memory(Pid pid);

// Restores the code and the semaphores. It also unmaps the agent, unless a thread stays inside
// that: the next withdrawal then does. Throws an Error if the code cannot be restored.
void withdraw(Pid pid, const std::string& run);

// From every process that has an injection of the run. Returns what went wrong.
std::vector<std::string> withdraw_everywhere(const std::string& run);

}  // namespace sdt::inprocess
