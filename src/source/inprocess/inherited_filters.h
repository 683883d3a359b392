// The seccomp filters that the tracer has, as it does under Docker or systemd, and that the command
// inherits. They cannot be read, so a throw-away child tries each of the agent's calls.
#pragma once

#include <cstdint>
#include <string_view>

#include "source/inprocess/agent/calls.h"

namespace sdt::inprocess {

// Throws an Error if the agent could not even start under them.
sdt_verdict try_inherited_filters();

// `call` is an sdt_call.
std::string_view name_of_call(std::uint32_t call);
bool call_may_wait(std::uint32_t call);

}  // namespace sdt::inprocess
