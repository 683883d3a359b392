#pragma once

#include "run/request.h"

namespace sdt {

// Throws a UsageError if an output is a file that the run reads, or another of its outputs.
void refuse_clashing_paths(const Request& request, const Planner& planner);

}  // namespace sdt
