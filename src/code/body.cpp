#include "code/body.h"

#include <fmt/core.h>

#include <algorithm>

#include "code/operands.h"

namespace sdt {
namespace {

template <typename Instructions>
auto first_instruction_from(Instructions& instructions, LinkAddr address) {
  return std::partition_point(instructions.begin(), instructions.end(),
                              [&](const Instruction& i) { return i.address < address; });
}

}  // namespace

Body::Body(const Program& program, const Function& function)
    : graph_(program, function), jumps_(follow_indirect_jumps(graph_)), parts_(graph_.parts()) {
  const auto by_address = [](const auto& a, const auto& b) { return a.address < b.address; };
  instructions_ = graph_.instructions();
  std::stable_sort(instructions_.begin(), instructions_.end(), by_address);
  for (Instruction& instruction : instructions_) {
    if (program.is_restartable(instruction.address)) instruction.hazard = Hazard::restartable;
  }
  mark_data_reads();
}

// Whatever control flow says, a breakpoint in bytes that are loaded would change a result.
void Body::mark_data_reads() {
  for (const Instruction& reader : graph_.instructions()) {
    if (reader.reference != Reference::memory || !graph_.contains(reader.target)) continue;
    const auto operation = decode_operation(graph_.program().file().bytes_from(reader.address));
    if (!operation) continue;
    for (const ZydisDecodedOperand& operand : operation->all_operands()) {
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.base != ZYDIS_REGISTER_RIP) {
        continue;
      }
      const auto end = first_instruction_from(instructions_, reader.target + operand.size / 8);
      for (auto i = first_instruction_from(instructions_, reader.target); i < end; ++i) {
        i->hazard = Hazard::read_as_data;
      }
    }
  }
}

std::span<const Instruction> Body::instructions(const Function& part) const {
  return {first_instruction_from(instructions_, part.start),
          first_instruction_from(instructions_, part.end())};
}

const Instruction* Body::starting_at(LinkAddr address) const {
  const auto found = first_instruction_from(instructions_, address);
  return found != instructions_.end() && found->address == address ? &*found : nullptr;
}

JumpKind Body::kind_of(const Instruction& indirect_jump) const {
  const auto found = jumps_.find(indirect_jump.address);
  return found != jumps_.end() ? found->second : JumpKind::computed;
}

std::optional<std::string> Body::doubt() const {
  if (!graph_.dead_ends().empty()) {
    return fmt::format("the bytes at {} may not be code", place(graph_.dead_ends().front()));
  }
  if (graph_.calls_itself_inside()) return "it calls a subroutine inside itself";
  for (const auto& [address, kind] : jumps_) {
    if (kind == JumpKind::internal || starting_at(address)->reference != Reference::none) continue;
    if (!graph_.has_gaps()) break;
    return fmt::format("the targets of the jump at {} are not all known", place(address));
  }
  return std::nullopt;
}

std::string Body::place(LinkAddr address) const {
  const Function& function = graph_.function();
  return function.contains(address) ? fmt::format("+{:#x}", address - function.start)
                                    : fmt::format("{:#x}", raw(address));
}

}  // namespace sdt
