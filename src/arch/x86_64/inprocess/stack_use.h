// A stub needs the stack below the red zone, as a signal handler does. Assembly that runs with
// signals blocked may not keep to that.
#pragma once

#include <optional>
#include <string>

#include "arch/x86_64/inprocess/code_map.h"
#include "site/site.h"

namespace sdt::inprocess {

// Why a stub would harm the program at this marker, as far as the code around it shows.
std::optional<std::string> stack_problem(const CodeMap& code, const Site& marker);

}  // namespace sdt::inprocess
