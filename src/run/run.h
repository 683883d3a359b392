// From a request to its answers.
#pragma once

#include "run/request.h"

namespace sdt {

// Returns the exit status. Warnings go to standard error, and to each output that keeps them.
int run(const Request& request);

}  // namespace sdt
