#include "arch/x86_64/inprocess/piece.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "arch/x86_64/code/operands.h"

namespace sdt::inprocess {
namespace {

// Where an instruction holds a distance from its own end.
struct RelativeField {
  std::size_t offset = 0;
  std::size_t size = 0;
  std::int64_t distance = 0;
};

std::optional<RelativeField> relative_field(const Operation& operation) {
  const auto& fields = operation.instruction.raw;
  if (const auto& immediate = fields.imm[0]; immediate.is_relative) {
    return RelativeField{immediate.offset, immediate.size / 8U, immediate.value.s};
  }
  if ((operation.instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0) return std::nullopt;
  return RelativeField{fields.disp.offset, 4, fields.disp.value};
}

// The kernel shows such an instruction's address to signal handlers and debuggers.
bool always_traps(const Operation& operation) {
  switch (operation.mnemonic()) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return true;
    default:
      return operation.instruction.meta.category == ZYDIS_CATEGORY_INTERRUPT ||
             operation.instruction.meta.category == ZYDIS_CATEGORY_SYSCALL ||
             (operation.instruction.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0;
  }
}

bool is_tied_to_its_place(const Operation& operation) {
  const ZydisDecodedInstruction& instruction = operation.instruction;
  if (const auto field = relative_field(operation)) {
    // Processors disagree on a branch with an operand-size prefix.
    const bool is_sized_branch = instruction.raw.imm[0].is_relative &&
                                 (instruction.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) != 0;
    if (is_sized_branch || instruction.address_width != 64) return true;
    if (std::abs(field->distance) > kFarthestReference) return true;
  }
  switch (operation.mnemonic()) {
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_POPF:  // may set the trap flag
    case ZYDIS_MNEMONIC_POPFQ:
      return true;
    case ZYDIS_MNEMONIC_CALL:
      return !instruction.raw.imm[0].is_relative;
    default:
      return always_traps(operation) || instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
  }
}

// The stack, the module's own data and the thread's are always there.
bool may_miss(const ZydisDecodedOperand& operand) {
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
    return false;
  }
  const auto& memory = operand.mem;
  const bool is_fixed = memory.base == ZYDIS_REGISTER_RIP ||
                        (memory.base == ZYDIS_REGISTER_NONE && memory.segment == ZYDIS_REGISTER_FS);
  const bool is_in_frame = memory.base == ZYDIS_REGISTER_RSP ||
                           (memory.base == ZYDIS_REGISTER_RBP && memory.disp.value < 0);
  return memory.index != ZYDIS_REGISTER_NONE || !(is_fixed || is_in_frame);
}

Piece::Kind kind_of_piece(const Operation& operation) {
  if (operation.mnemonic() == ZYDIS_MNEMONIC_NOP) return Piece::Kind::nop;
  if (is_tied_to_its_place(operation)) return Piece::Kind::pinned;
  switch (operation.mnemonic()) {
    case ZYDIS_MNEMONIC_CALL:
      return Piece::Kind::call;
    case ZYDIS_MNEMONIC_ENDBR64:  // which Linux does not enforce in programs
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
      return Piece::Kind::touchy;
    case ZYDIS_MNEMONIC_LEAVE:
      return Piece::Kind::plain;
    default:
      const auto operands = operation.all_operands();
      return std::any_of(operands.begin(), operands.end(), may_miss) ? Piece::Kind::touchy
                                                                     : Piece::Kind::plain;
  }
}

// With these two modes, the address in a long NOP has the same length whatever it is.
std::uint8_t ignored_bytes_of(const Operation& operation) {
  const ZydisDecodedInstruction& instruction = operation.instruction;
  const auto& modrm = instruction.raw.modrm;
  const bool has_free_address = operation.mnemonic() == ZYDIS_MNEMONIC_NOP &&
                                instruction.opcode == 0x1f && (modrm.mod == 1 || modrm.mod == 2);
  return has_free_address ? instruction.length - modrm.offset - 1 : 0;
}

}  // namespace

std::optional<Piece> decode_piece(Bytes code, LinkAddr address) {
  const auto operation = decode_operation(code);
  if (!operation) return std::nullopt;
  const ZydisInstructionCategory category = operation->instruction.meta.category;
  return Piece{.address = address,
               .size = operation->instruction.length,
               .ignored_bytes = ignored_bytes_of(*operation),
               .kind = kind_of_piece(*operation),
               .goes_on = category != ZYDIS_CATEGORY_RET && category != ZYDIS_CATEGORY_CALL &&
                          operation->mnemonic() != ZYDIS_MNEMONIC_JMP && !always_traps(*operation)};
}

MachineCode relocate(Bytes instruction, RuntimeAddr home, RuntimeAddr there) {
  MachineCode code(instruction.begin(), instruction.end());
  const auto operation = decode_operation(instruction);
  const auto field = operation ? relative_field(*operation) : std::nullopt;
  if (!field) return code;
  const RuntimeAddr target = home + code.size() + field->distance;
  if (operation->mnemonic() == ZYDIS_MNEMONIC_CALL) return assemble_jump(there, target);
  if (field->size == 4) {
    const auto distance = static_cast<std::uint32_t>(target - (there + code.size()));
    std::memcpy(&code[field->offset], &distance, 4);
    return code;
  }
  // Some short branches have no long form, so each leads to a jump that is otherwise hopped over.
  code[field->offset] = 2;
  const MachineCode onward = assemble_jump(there + code.size() + 2, target);
  code.insert(code.end(), {0xeb, static_cast<std::uint8_t>(onward.size())});
  code.insert(code.end(), onward.begin(), onward.end());
  return code;
}

}  // namespace sdt::inprocess
