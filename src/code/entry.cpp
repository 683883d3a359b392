#include "code/entry.h"

#include <algorithm>

#include "code/operands.h"

namespace sdt {
namespace {

constexpr int kLongestPrologue = 8;

bool cannot_fault(const ZydisDecodedOperand& operand) {
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
    return true;
  }
  const bool is_thread_header = operand.mem.segment == ZYDIS_REGISTER_FS &&
                                operand.mem.base == ZYDIS_REGISTER_NONE &&
                                operand.mem.index == ZYDIS_REGISTER_NONE;
  return operand.actions == ZYDIS_OPERAND_ACTION_READ &&
         (operand.mem.base == ZYDIS_REGISTER_RIP || is_thread_header);
}

// By how much an instruction lowers the stack pointer; none if a probe must not come after it.
std::optional<std::int32_t> harmless_growth(const Operation& operation) {
  static constexpr ZydisMnemonic harmless[] = {
      ZYDIS_MNEMONIC_ENDBR64, ZYDIS_MNEMONIC_MOV,    ZYDIS_MNEMONIC_MOVZX,
      ZYDIS_MNEMONIC_MOVSX,   ZYDIS_MNEMONIC_MOVSXD, ZYDIS_MNEMONIC_LEA,
      ZYDIS_MNEMONIC_TEST,    ZYDIS_MNEMONIC_CMP,    ZYDIS_MNEMONIC_ADD,
      ZYDIS_MNEMONIC_SUB,     ZYDIS_MNEMONIC_AND,    ZYDIS_MNEMONIC_OR,
      ZYDIS_MNEMONIC_XOR,     ZYDIS_MNEMONIC_SHL,    ZYDIS_MNEMONIC_SHR,
      ZYDIS_MNEMONIC_PXOR,    ZYDIS_MNEMONIC_MOVD,   ZYDIS_MNEMONIC_MOVQ,
      ZYDIS_MNEMONIC_VPXOR,   ZYDIS_MNEMONIC_VMOVD,  ZYDIS_MNEMONIC_VMOVQ,
      ZYDIS_MNEMONIC_VPXORD,  ZYDIS_MNEMONIC_VPXORQ, ZYDIS_MNEMONIC_VPBROADCASTB};
  static constexpr ZydisRegister arguments[] = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI,
                                                ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX,
                                                ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9};
  if (operation.mnemonic() == ZYDIS_MNEMONIC_NOP) return 0;
  const auto operands = operation.all_operands();
  if (std::count(std::begin(harmless), std::end(harmless), operation.mnemonic()) == 0 ||
      !std::all_of(operands.begin(), operands.end(), cannot_fault) ||
      std::any_of(std::begin(arguments), std::end(arguments),
                  [&](ZydisRegister argument) { return operation.writes(argument); })) {
    return std::nullopt;
  }
  if (!operation.writes(ZYDIS_REGISTER_RSP)) return 0;
  if (operation.mnemonic() != ZYDIS_MNEMONIC_SUB ||
      operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE || operands[1].imm.value.u > 1 << 20) {
    return std::nullopt;
  }
  return static_cast<std::int32_t>(operands[1].imm.value.u);
}

// The instructions that a probe could move to, in order, as far as the prologue itself tells.
std::vector<EntryPoint> prologue_of(const Body& body, const Instruction& first) {
  const ElfFile& file = body.graph().program().file();
  std::vector<EntryPoint> points{{&first}};
  while (points.size() < kLongestPrologue) {
    const Instruction& last = *points.back().instruction;
    if (last.flow != Flow::next || last.is_emulated) break;
    const auto operation = decode_operation(file.bytes_from(last.address));
    const auto growth = operation ? harmless_growth(*operation) : std::nullopt;
    const Instruction* next = body.starting_at(last.end());
    // A probe on a call can kill a process that has a shadow stack.
    if (!growth || next == nullptr || next->is_call()) break;
    // It may be a marker, and one address can have only one semaphore, or none, for all tracers.
    if (next->is_padding && next->length == 1 && file.find_section(".note.stapsdt") != nullptr)
      break;
    points.push_back({next, points.back().frame_offset + *growth});
  }
  return points;
}

bool is_only_reached_from_above(const Body& body, LinkAddr address) {
  const FlowGraph& graph = body.graph();
  return !graph.is_jump_target(address) &&
         graph.program().functions().starting_at(address) == nullptr &&
         !graph.program().is_branch_target(address, graph.function());
}

}  // namespace

EntryPoint find_entry_point(const Body& body, KernelAbilities kernel, EntryChoice choice) {
  const FlowGraph& graph = body.graph();
  EntryPoint best{body.starting_at(graph.function().start)};
  if (best.instruction == nullptr) return best;
  if (graph.is_jump_target(best.instruction->address)) {
    for (const Instruction* jump : graph.predecessors(best.instruction->address)) {
      if (jump->flow != Flow::next && !jump->is_call() && body.owns(jump->address)) {
        best.loop_backs.push_back(body.starting_at(jump->address));
      }
    }
    return best;
  }

  const auto merit = [&](const EntryPoint& point) {
    if (probe_problem(point.instruction->hazard, kernel)) return 0;
    const bool is_cheap = point.instruction->is_emulated || kernel.is_bypassed;
    return choice == EntryChoice::earliest || is_cheap ? 2 : 1;
  };
  if (merit(best) == 2) return best;
  const std::vector<EntryPoint> points = prologue_of(body, *best.instruction);
  const auto by_merit = [&](const auto& a, const auto& b) { return merit(a) < merit(b); };
  const auto wanted = std::max_element(points.begin(), points.end(), by_merit);
  if (wanted == points.begin() || body.doubt()) return best;
  const auto shared = std::find_if(points.begin() + 1, wanted + 1, [&](const EntryPoint& point) {
    return !is_only_reached_from_above(body, point.instruction->address);
  });
  return *std::max_element(points.begin(), shared, by_merit);
}

}  // namespace sdt
