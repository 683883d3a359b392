#include "arch/x86_64/code/analyses.h"
#include "arch/x86_64/code/operands.h"
#include "arch/x86_64/code/thunks.h"

namespace sdt::x86_64 {
namespace {

using Operand = ZydisDecodedOperand;

// A register, or the stack slot at a distance from one.
struct Variable {
  ZydisRegister name = ZYDIS_REGISTER_NONE;
  std::optional<std::int64_t> slot;
  bool operator==(const Variable&) const = default;
};

std::optional<Variable> variable_of(const Operand& operand) {
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return Variable{whole_register(operand)};
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE ||
      (operand.mem.base != ZYDIS_REGISTER_RSP && operand.mem.base != ZYDIS_REGISTER_RBP)) {
    return std::nullopt;
  }
  return Variable{operand.mem.base, operand.mem.disp.value};
}

bool assigns(const Operation& operation, const Variable& variable) {
  if (!variable.slot) {
    // A compiler that knows the callee may keep a value across a call in any other register.
    if (operation.mnemonic() == ZYDIS_MNEMONIC_CALL) return variable.name == ZYDIS_REGISTER_RAX;
    return operation.writes(variable.name);
  }
  const Operand& first = operation.operands[0];
  return operation.instruction.operand_count_visible > 0 &&
         (first.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 && variable_of(first) == variable;
}

class JumpTracer {
 public:
  JumpTracer(const FlowGraph& graph, std::int64_t& budget) : graph_(graph), budget_(budget) {}

  JumpValues target_of(const Instruction& jump) {
    const Operation operation = operation_of(jump);
    if (operation.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      const Thunk thunk = thunk_at(graph_.program().file(), jump.target).value_or(Thunk{});
      const Operation store = operation_of({.address = thunk.action});
      return read(store, store.operands[1], jump, 0);
    }
    return read(operation, operation.operands[0], jump, 0);
  }

 private:
  Operation operation_of(const Instruction& instruction) {
    --budget_;
    return decode_operation(graph_.program().file().bytes_from(instruction.address))
        .value_or(Operation{});
  }

  JumpValue number(std::uint64_t value) const {
    return graph_.program().is_fixed_address(value) ? JumpValue{LinkAddr{value}} : kUnknownValue;
  }

  // What `variable` may hold just before `user` runs.
  JumpValues value_before(const Variable& variable, const Instruction& user, int depth) {
    if (depth > kDeepestExpression) return {kUnknownValue};
    return values_before(graph_, user, budget_, [&](const Instruction& before) {
      const Operation operation = operation_of(before);
      return assigns(operation, variable) ? std::optional(result(operation, before, depth + 1))
                                          : std::nullopt;
    });
  }

  JumpValues result(const Operation& operation, const Instruction& at, int depth) {
    const auto operand = [&](int i) { return read(operation, operation.operands[i], at, depth); };
    if (operation.instruction.meta.category == ZYDIS_CATEGORY_CMOV) {
      JumpValues either = operand(0);
      merge_values(either, operand(1));
      return either;
    }
    switch (operation.mnemonic()) {
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_MOVZX:
      case ZYDIS_MNEMONIC_CDQE:
        return operand(1);
      case ZYDIS_MNEMONIC_ADD:
        return sum_values(operand(0), operand(1));
      case ZYDIS_MNEMONIC_LEA:
        return address_of(operation.operands[1], at, depth);
      default:
        return {kUnknownValue};
    }
  }

  JumpValues address_of(const Operand& operand, const Instruction& at, int depth) {
    const auto& memory = operand.mem;
    if (memory.base == ZYDIS_REGISTER_RIP) return {JumpValue{at.target}};
    const auto displacement = static_cast<std::uint64_t>(memory.disp.value);
    if (const JumpValue fixed = number(displacement); fixed.base) {
      const bool is_indexed =
          memory.base != ZYDIS_REGISTER_NONE || memory.index != ZYDIS_REGISTER_NONE;
      return {JumpValue{.base = fixed.base, .has_unknown_term = is_indexed}};
    }
    if (memory.base == ZYDIS_REGISTER_NONE) return {kUnknownValue};
    JumpValues values = value_before({whole_register(memory.base)}, at, depth);
    if (memory.index != ZYDIS_REGISTER_NONE) {
      values = sum_values(values, memory.scale == 1
                                      ? value_before({whole_register(memory.index)}, at, depth)
                                      : JumpValues{kUnknownValue});
    }
    for (JumpValue& value : values) {
      if (value.base) {
        value.base = *value.base + displacement;
      } else if (displacement != 0) {
        value.has_unknown_term = true;
      }
    }
    return values;
  }

  JumpValues read(const Operation& operation, const Operand& operand, const Instruction& at,
                  int depth) {
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return {number(operand.imm.value.u)};
    if (const auto variable = variable_of(operand)) return value_before(*variable, at, depth);
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.size < 8 || operand.size > 64) {
      return {kUnknownValue};
    }
    JumpTable table{.entry_size = static_cast<std::uint8_t>(operand.size / 8),
                    .is_signed = operation.mnemonic() != ZYDIS_MNEMONIC_MOVZX};
    if (operand.mem.scale == table.entry_size) table.length = checked_length(operand.mem.index, at);
    if (at.reference == Reference::memory && table.entry_size == 4 &&
        graph_.takes_address(at.target)) {
      // The compiler knew the index to be 0, but kept the table.
      table.address = at.target;
      return {JumpValue{.entry_of = table}};
    }
    JumpValues values;
    for (const JumpValue& place : address_of(operand, at, depth)) {
      const bool is_table = place.base && (place.has_unknown_term || place.entry_of);
      table.address = place.base.value_or(LinkAddr{});
      merge_values(values, {is_table ? JumpValue{.entry_of = table} : kUnknownValue});
    }
    return values;
  }

  // The bound that `cmp $N, index; ja default` sets on the one way to `load`.
  std::optional<std::uint64_t> checked_length(ZydisRegister index, const Instruction& load) {
    index = whole_register(index);
    const Instruction* after = &load;
    for (int i = 0; i < 16; ++i) {
      const auto before = graph_.predecessors(after->address);
      if (before.size() != 1) break;
      if (const auto length = length_at_branch(index, *before[0], *after)) return length;
      const Operation operation = operation_of(*before[0]);
      if (assigns(operation, {index})) {
        const bool copies = operation.mnemonic() == ZYDIS_MNEMONIC_MOV ||
                            operation.mnemonic() == ZYDIS_MNEMONIC_MOVZX ||
                            operation.mnemonic() == ZYDIS_MNEMONIC_MOVSXD;
        index = whole_register(operation.operands[1]);
        if (!copies || index == ZYDIS_REGISTER_NONE) break;
      }
      after = before[0];
    }
    return std::nullopt;
  }

  std::optional<std::uint64_t> length_at_branch(ZydisRegister index, const Instruction& branch,
                                                const Instruction& next) {
    const auto is_included = includes_bound(branch, next);
    if (!is_included) return std::nullopt;
    const auto before = graph_.predecessors(branch.address);
    if (before.size() != 1) return std::nullopt;
    const Operation test = operation_of(*before[0]);
    if (test.mnemonic() != ZYDIS_MNEMONIC_CMP || whole_register(test.operands[0]) != index ||
        test.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      return std::nullopt;
    }
    return extend(test.operands[1].imm.value.u, test.operands[0].size / 8, false) +
           (*is_included ? 1 : 0);
  }

  const FlowGraph& graph_;
  std::int64_t& budget_;
};

}  // namespace

std::vector<JumpValue> trace_jump(const FlowGraph& graph, const Instruction& jump,
                                  std::int64_t& budget) {
  return JumpTracer(graph, budget).target_of(jump);
}

}  // namespace sdt::x86_64
