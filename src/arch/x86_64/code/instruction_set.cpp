#include "code/instruction_set.h"

#include <algorithm>

#include "arch/x86_64/code/analyses.h"
#include "arch/x86_64/code/decoding.h"
#include "arch/x86_64/code/operands.h"
#include "arch/x86_64/code/thunks.h"

namespace sdt::x86_64 {
namespace {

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

std::optional<std::int32_t> growth_if_harmless(const Operation& operation) {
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

bool reads_result_register(const Operation& operation) {
  const auto& operands = operation.operands;
  const ZydisMnemonic mnemonic = operation.mnemonic();
  // Clang aligns the stack with `push %rax`.
  if (mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_PUSH) return false;
  if ((mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SBB) &&
      whole_register(operands[0]) == whole_register(operands[1])) {
    return false;
  }
  const auto all = operation.all_operands();
  return std::any_of(all.begin(), all.end(), [](const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      return whole_register(operand.mem.base) == ZYDIS_REGISTER_RAX ||
             whole_register(operand.mem.index) == ZYDIS_REGISTER_RAX;
    }
    return whole_register(operand) == ZYDIS_REGISTER_RAX &&
           operand.actions != ZYDIS_OPERAND_ACTION_WRITE;
  });
}

class Instructions final : public InstructionSet {
 public:
  [[nodiscard]] std::optional<Instruction> decode(Bytes code, LinkAddr address) const override {
    return decode_instruction(code, address);
  }
  [[nodiscard]] std::string disassemble(Bytes code, LinkAddr address) const override {
    return sdt::disassemble(code, address);
  }

  // Those with a 32-bit distance.
  void for_each_far_branch(Bytes code, LinkAddr address,
                           const BranchVisitor& visit) const override {
    for (std::size_t i = 0; i + 5 <= code.size(); ++i) {
      const std::uint8_t opcode = code[i];
      if ((opcode & 0xfe) != 0xe8 && (opcode >> 4 != 8 || i == 0 || code[i - 1] != 0x0f)) continue;
      visit({address + (opcode >> 4 == 8 ? i - 1 : i),
             address + (i + 5) + ByteReader(code.subspan(i + 1)).signed_number(4), opcode == 0xe8});
    }
  }

  void for_each_short_branch(Bytes code, LinkAddr address,
                             const BranchVisitor& visit) const override {
    for (std::size_t i = 0; i + 2 <= code.size(); ++i) {
      if (code[i] == 0xeb || code[i] >> 4 == 7 || code[i] >> 2 == 0xe0 >> 2)
        visit({address + i, address + (i + 2) + static_cast<std::int8_t>(code[i + 1])});
    }
  }

  [[nodiscard]] std::optional<Flow> flow_through_thunk(const ElfFile& file,
                                                       const Instruction& jump) const override {
    const auto thunk = thunk_at(file, jump.target);
    return thunk ? std::optional(thunk->flow) : std::nullopt;
  }

  // It jumps at most after an endbr64 and a move.
  [[nodiscard]] std::optional<LinkAddr> slot_of_stub(const ElfFile& file,
                                                     LinkAddr stub) const override {
    auto step = decode(file.bytes_from(stub), stub);
    for (int i = 0; i < 2 && step && step->flow == Flow::next; ++i)
      step = decode(file.bytes_from(step->end()), step->end());
    if (!step || step->flow != Flow::indirect_jump || step->reference != Reference::memory)
      return {};
    return step->target;
  }

  // A `pop`.
  [[nodiscard]] bool takes_return_address(Bytes code) const override {
    return code[code.size() > 1 && code[0] == 0x41 ? 1 : 0] >> 3 == 0x58 >> 3;
  }

  [[nodiscard]] std::uint64_t bytes_accessed(Bytes code) const override {
    const auto operation = decode_operation(code);
    if (!operation) return 0;
    for (const ZydisDecodedOperand& operand : operation->all_operands()) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP)
        return operand.size / 8;
    }
    return 0;
  }

  [[nodiscard]] std::optional<std::int64_t> stack_growth(Bytes code) const override {
    const auto operation = decode_operation(code);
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

  [[nodiscard]] std::optional<std::int32_t> harmless_growth(Bytes code) const override {
    const auto operation = decode_operation(code);
    return operation ? growth_if_harmless(*operation) : std::nullopt;
  }

  [[nodiscard]] ResultUse result_use(Bytes code) const override {
    const auto operation = decode_operation(code);
    if (operation && reads_result_register(*operation)) return ResultUse::reads;
    return !operation || operation->writes(ZYDIS_REGISTER_RAX) ? ResultUse::overwrites
                                                               : ResultUse::none;
  }

  [[nodiscard]] bool has_exact_unwind_tables() const override { return true; }

  // In code at a fixed address, any number that is moved about may be one.
  [[nodiscard]] std::vector<Referenced> referenced_by(
      const FlowGraph& graph, const Instruction& instruction) const override {
    const Program& program = graph.program();
    const auto operation = decode_operation(program.file().bytes_from(instruction.address));
    constexpr ZydisMnemonic kMoving[] = {ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_LEA, ZYDIS_MNEMONIC_ADD,
                                         ZYDIS_MNEMONIC_PUSH};
    if (!operation ||
        std::count(std::begin(kMoving), std::end(kMoving), operation->mnemonic()) == 0)
      return {};
    std::vector<Referenced> found;
    const auto& fields = operation->instruction.raw;
    for (const auto number : {fields.imm[0].value.u, static_cast<ZyanU64>(fields.disp.value)}) {
      if (program.is_fixed_address(number)) found.push_back({LinkAddr{number}});
    }
    return found;
  }

  [[nodiscard]] JumpValues trace_jump(const FlowGraph& graph, const Instruction& jump,
                                      std::int64_t& budget) const override {
    return x86_64::trace_jump(graph, jump, budget);
  }
  [[nodiscard]] std::unique_ptr<PrologueFollower> follow_prologue(
      PrologueState& state) const override {
    return x86_64::follow_prologue(state);
  }
  [[nodiscard]] std::optional<std::int64_t> resting_stack_pointer(Bytes code) const override {
    return x86_64::resting_stack_pointer(code);
  }
};

}  // namespace

const InstructionSet& instruction_set() {
  static const Instructions instance;
  return instance;
}

}  // namespace sdt::x86_64
