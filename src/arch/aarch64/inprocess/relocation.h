#pragma once

#include "arch/aarch64/inprocess/assembler.h"

namespace sdt::aarch64 {

// Whether it does the same from anywhere within a branch's reach of its home and of its target.
bool is_movable(Code code);

// Puts code that does what `code` does at `home`, and then runs on. A call must have been made
// already, and becomes a jump to the callee.
void put_moved(Code code, RuntimeAddr home, Assembler& out);

}  // namespace sdt::aarch64
