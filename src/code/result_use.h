#pragma once

#include "code/program.h"

namespace sdt {

// Whether anything is seen to need what `function` returns. Where nothing does, LLVM takes
// the result out of a local function, and neither its name nor its DWARF shows that.
bool is_result_used(const Program& program, const Function& function);

}  // namespace sdt
