#include "code/stack_depth.h"

#include <unordered_set>

#include "code/operands.h"

namespace sdt {

std::optional<std::int64_t> stack_growth(const Program& program, const Instruction& instruction) {
  if (instruction.is_call()) return 0;
  const auto operation = decode_operation(program.file().bytes_from(instruction.address));
  if (!operation) return std::nullopt;
  if (!operation->writes(ZYDIS_REGISTER_RSP)) return 0;
  const ZydisDecodedOperand& amount = operation->operands[1];
  const bool is_constant = amount.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  const ZydisMnemonic mnemonic = operation->mnemonic();
  if (mnemonic == ZYDIS_MNEMONIC_PUSH) return 8;
  if (mnemonic == ZYDIS_MNEMONIC_POP) return -8;
  if (mnemonic == ZYDIS_MNEMONIC_SUB && is_constant) return amount.imm.value.s;
  if (mnemonic == ZYDIS_MNEMONIC_ADD && is_constant) return -amount.imm.value.s;
  return std::nullopt;
}

std::optional<std::int64_t> stack_depth(const Body& body, const Instruction& instruction) {
  const FlowGraph& graph = body.graph();
  if (const FrameState frame = graph.program().frames().at(instruction.address); frame.is_known) {
    return frame.depth;
  }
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

}  // namespace sdt
