// Why the probes of a function that was named may count other calls than those of that name.
#pragma once

#include <string>
#include <vector>

#include "code/program.h"

namespace sdt {

// `name` is the one of the function's names that was asked for, or the IFUNC that chooses it.
std::vector<std::string> name_doubts(const Program& program, const Function& function,
                                     const FunctionName& name, bool has_copies);

}  // namespace sdt
