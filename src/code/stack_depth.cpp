#include "code/stack_depth.h"

#include <unordered_set>

namespace sdt {

std::optional<std::int64_t> stack_growth(const Program& program, const Instruction& instruction) {
  if (instruction.is_call()) return 0;
  return program.instructions().stack_growth(program.file().bytes_from(instruction.address));
}

namespace {

std::optional<std::int64_t> depth_by_code(const FlowGraph& graph, const Instruction& instruction) {
  std::unordered_set<LinkAddr> seen;
  // A place, and what the stack grows by from there to `instruction`.
  std::vector<std::pair<LinkAddr, std::int64_t>> pending{{instruction.address, 0}};
  while (!pending.empty()) {
    const auto [address, depth] = pending.back();
    pending.pop_back();
    if (address == graph.function().start) return depth;
    for (const Instruction* before : graph.predecessors(address)) {
      if (!seen.insert(before->address).second) continue;
      if (const auto growth = stack_growth(graph.program(), *before)) {
        pending.emplace_back(before->address, depth + *growth);
      }
    }
  }
  return std::nullopt;
}

}  // namespace

FrameState frame_before(const Body& body, const Instruction& instruction) {
  const Program& program = body.graph().program();
  const FrameState frame = program.frames().at(instruction.address);
  if (!frame.is_open() || program.instructions().has_exact_unwind_tables()) return frame;
  return depth_by_code(body.graph(), instruction) == 0 ? FrameState{true, 0} : frame;
}

std::optional<std::int64_t> stack_depth(const Body& body, const Instruction& instruction) {
  const FrameState frame = frame_before(body, instruction);
  return frame.is_known ? frame.depth : depth_by_code(body.graph(), instruction);
}

}  // namespace sdt
