// How far the stack pointer lies below where it was at the function's start.
#pragma once

#include <cstdint>
#include <optional>

#include "code/body.h"

namespace sdt {

// By how much `instruction` lowers the stack pointer; none where that is no constant.
std::optional<std::int64_t> stack_growth(const Program& program, const Instruction& instruction);

// By the unwind table, unless that has left out an epilogue, as those of Clang 14 for AArch64 do.
FrameState frame_before(const Body& body, const Instruction& instruction);

// Before `instruction` runs: by the unwind table, or else by one path from the function's start.
std::optional<std::int64_t> stack_depth(const Body& body, const Instruction& instruction);

}  // namespace sdt
