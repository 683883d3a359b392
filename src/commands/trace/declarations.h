// What --signatures and the built-in provider files say of each site's arguments.
#pragma once

#include <string>
#include <vector>

#include "query/planner.h"

namespace sdt {

// Reads the provider files at `paths`.
decltype(PlanOptions::declare) make_declarer(const std::vector<std::string>& paths);

}  // namespace sdt
