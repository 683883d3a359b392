// The parts of its InstructionSet that have files of their own.
#pragma once

#include "code/jump_values.h"
#include "code/prologue_state.h"

namespace sdt::aarch64 {

JumpValues trace_jump(const FlowGraph& graph, const Instruction& jump, std::int64_t& budget);
std::vector<Referenced> referenced_by(const FlowGraph& graph, const Instruction& instruction);

std::vector<LinkAddr> inseparable(const ElfFile& file, LinkAddr start, LinkAddr end);

std::unique_ptr<PrologueFollower> follow_prologue(PrologueState& state);
std::optional<std::int64_t> resting_stack_pointer(Bytes code);

}  // namespace sdt::aarch64
