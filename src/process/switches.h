// Reading and flipping the switches of a live process, which keeps running.
#pragma once

#include <cstdint>

#include "process/memory.h"
#include "process/modules.h"
#include "site/site.h"

namespace sdt {

// `occupied`: a debugger's or tracer's breakpoint lies on the NOP.
enum class SwitchState : std::uint8_t { off, on, occupied };

// Both take a site of kind code_switch, with no problem, and the loaded module that has it.
SwitchState read_switch(const ProcessMemory& memory, const Module& module, const Site& site);
// Throws an Error for a site that is occupied.
void set_switch(const ProcessMemory& memory, const Module& module, const Site& site, bool on);

}  // namespace sdt
