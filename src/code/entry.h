// Where to put the probe that says that a function was called.
#pragma once

#include <vector>

#include "code/body.h"

namespace sdt {

struct EntryPoint {
  const Instruction* instruction = nullptr;    // null if the function does not start with one
  std::int32_t frame_offset = 0;               // as in InFunction
  std::vector<const Instruction*> loop_backs;  // the function's own jumps to it
};

enum class EntryChoice : bool { earliest, cheapest };

// The kernel emulates a few instructions and single-steps the rest, at many times the cost. So the
// probe may move down the prologue, as long as every call gets there once, nothing else does, and
// the arguments are untouched.
EntryPoint find_entry_point(const Body& body, KernelAbilities kernel, EntryChoice choice);

}  // namespace sdt
