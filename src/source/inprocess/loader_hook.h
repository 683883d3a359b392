// Making the dynamic loader call the agent when it has mapped or unmapped a library.
#pragma once

#include "process/modules.h"
#include "source/inprocess/process_link.h"

namespace sdt::inprocess {

// False if the code that the loader announces this with is not as expected.
bool hook_loader(ProcessLink& link, const std::vector<Module>& modules);

}  // namespace sdt::inprocess
