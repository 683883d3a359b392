// What a function's first instructions do with what its caller left in registers and on the stack.
#pragma once

#include "code/program.h"
#include "code/prologue_state.h"

namespace sdt {

// Follows the code up to its first jump, call or epilogue. Stops early at `until`.
PrologueState read_prologue(const Program& program, const Function& function,
                            LinkAddr until = LinkAddr{});

}  // namespace sdt
