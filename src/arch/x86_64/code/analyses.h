// The parts of its InstructionSet that have files of their own.
#pragma once

#include "code/jump_values.h"
#include "code/prologue_state.h"

namespace sdt::x86_64 {

JumpValues trace_jump(const FlowGraph& graph, const Instruction& jump, std::int64_t& budget);

std::unique_ptr<PrologueFollower> follow_prologue(PrologueState& state);
std::optional<std::int64_t> resting_stack_pointer(Bytes code);

}  // namespace sdt::x86_64
