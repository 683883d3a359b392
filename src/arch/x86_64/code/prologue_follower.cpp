#include <algorithm>

#include "arch/x86_64/code/analyses.h"
#include "arch/x86_64/code/operands.h"
#include "arch/x86_64/registers.h"

namespace sdt::x86_64 {
namespace {

using Content = PrologueState::Content;

std::optional<unsigned> dwarf_number_of(ZydisRegister part) {
  constexpr unsigned kByEncoding[] = {0, 2, 1, 3, 7, 6, 4, 5};
  const ZydisRegister whole = whole_register(part);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) {
    const unsigned encoding = whole - ZYDIS_REGISTER_RAX;
    return encoding < 8 ? kByEncoding[encoding] : encoding;
  }
  if (whole < ZYDIS_REGISTER_ZMM0 || whole > ZYDIS_REGISTER_ZMM15) return std::nullopt;
  return 17 + (whole - ZYDIS_REGISTER_ZMM0);
}

bool is_high_byte(ZydisRegister part) {
  return part >= ZYDIS_REGISTER_AH && part <= ZYDIS_REGISTER_BH;
}

bool copies_low_bytes(const Operation& operation) {
  static constexpr ZydisMnemonic copying[] = {
      ZYDIS_MNEMONIC_MOV,    ZYDIS_MNEMONIC_MOVZX,  ZYDIS_MNEMONIC_MOVSX,   ZYDIS_MNEMONIC_MOVSXD,
      ZYDIS_MNEMONIC_MOVD,   ZYDIS_MNEMONIC_MOVQ,   ZYDIS_MNEMONIC_MOVSS,   ZYDIS_MNEMONIC_MOVSD,
      ZYDIS_MNEMONIC_MOVAPS, ZYDIS_MNEMONIC_MOVAPD, ZYDIS_MNEMONIC_MOVUPS,  ZYDIS_MNEMONIC_MOVDQA,
      ZYDIS_MNEMONIC_MOVLPD, ZYDIS_MNEMONIC_MOVLPS, ZYDIS_MNEMONIC_VMOVD,   ZYDIS_MNEMONIC_VMOVQ,
      ZYDIS_MNEMONIC_VMOVSS, ZYDIS_MNEMONIC_VMOVSD, ZYDIS_MNEMONIC_VMOVAPS, ZYDIS_MNEMONIC_VMOVAPD,
      ZYDIS_MNEMONIC_VMOVDQA};
  return operation.instruction.operand_count_visible == 2 &&
         std::count(std::begin(copying), std::end(copying), operation.mnemonic()) != 0;
}

// Its result does not depend on the registers that it names.
bool ignores_its_operands(const Operation& operation) {
  const auto& operands = operation.operands;
  switch (operation.mnemonic()) {
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB:
      return whole_register(operands[0]) == whole_register(operands[1]);
    case ZYDIS_MNEMONIC_OR:
      return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.s == -1;
    default:
      return false;
  }
}

class Follower final : public PrologueFollower {
 public:
  explicit Follower(PrologueState& state) : state_(state) {}

  bool step(Bytes code) override {
    const auto operation = decode_operation(code);
    return operation && step(*operation);
  }

 private:
  bool step(const Operation& operation) {
    const auto& [target, source] = std::tie(operation.operands[0], operation.operands[1]);
    const ZydisMnemonic mnemonic = operation.mnemonic();
    if (mnemonic == ZYDIS_MNEMONIC_NOP) return true;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH) return push();
    if (operation.writes(ZYDIS_REGISTER_RSP)) return grow_frame(operation);
    if (!ignores_its_operands(operation)) note_reads(operation);

    Content result;
    if (copies_low_bytes(operation)) {
      result = content_of(source);
    } else if (operation.instruction.meta.category == ZYDIS_CATEGORY_X87_ALU) {
      result = follow_x87(operation);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
      if (const auto address = address_of(source))
        result = {Content::Kind::frame_address, *address};
      if (source.mem.base == ZYDIS_REGISTER_RIP) {
        const auto next = raw(state_.end) + operation.instruction.length;
        result = {Content::Kind::module_address,
                  static_cast<std::int64_t>(next) + source.mem.disp.value};
      }
    } else if (mnemonic == ZYDIS_MNEMONIC_AND && target.size == 8 &&
               source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && source.imm.value.u == 1) {
      result = content_of(target);  // as Clang stores a bool
    }
    for (const ZydisDecodedOperand& operand : operation.all_operands()) {
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
      write(operand, &operand == &target ? result : Content{});
    }
    return true;
  }

  std::int64_t& stack_top() { return state_.registers[kSp].number; }

  // Compilers push any register to align the stack, so that is no use of it.
  bool push() {
    if (has_frame_) return false;
    stack_top() -= 8;
    return true;
  }

  bool grow_frame(const Operation& operation) {
    const ZydisDecodedOperand& amount = operation.operands[1];
    if (amount.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
    if (operation.mnemonic() == ZYDIS_MNEMONIC_AND) {
      stack_top() += kRealignedFrame;
      return true;
    }
    const bool adds = operation.mnemonic() == ZYDIS_MNEMONIC_ADD;
    const std::int64_t growth = adds ? -amount.imm.value.s : amount.imm.value.s;
    if ((!adds && operation.mnemonic() != ZYDIS_MNEMONIC_SUB) || growth < 0 ||
        (has_frame_ && !state_.stores.empty())) {
      return false;
    }
    stack_top() -= growth;
    has_frame_ = true;
    return true;
  }

  // Gives what the instruction stores.
  Content follow_x87(const Operation& operation) {
    const ZydisDecodedOperand& first = operation.operands[0];
    const auto all = operation.all_operands();
    const auto memory = std::find_if(all.begin(), all.end(), [](const ZydisDecodedOperand& each) {
      return each.type == ZYDIS_OPERAND_TYPE_MEMORY && each.size == 80;
    });
    Content stored;
    if (operation.mnemonic() == ZYDIS_MNEMONIC_FLD && memory != all.end()) {
      x87_.push_back(content_of(*memory));
    } else if (operation.mnemonic() == ZYDIS_MNEMONIC_FSTP && memory != all.end() &&
               !x87_.empty()) {
      if (&*memory == &first) stored = x87_.back();
      x87_.pop_back();
    } else {
      x87_.clear();
    }
    return stored;
  }

  void note_read(ZydisRegister part) {
    if (const auto number = dwarf_number_of(part)) state_.note_read(*number);
  }

  void note_reads(const Operation& operation) {
    for (const ZydisDecodedOperand& operand : operation.all_operands()) {
      const bool is_read = (operand.actions & ZYDIS_OPERAND_ACTION_READ) != 0;
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && is_read) note_read(operand.reg.value);
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
      note_read(operand.mem.base);
      note_read(operand.mem.index);
      if (is_read) state_.note_load(content_of(operand));
    }
  }

  [[nodiscard]] std::optional<std::int64_t> address_of(const ZydisDecodedOperand& operand) const {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE) {
      return std::nullopt;
    }
    const auto base = dwarf_number_of(operand.mem.base);
    const auto address = base ? state_.frame_address_in(*base) : std::nullopt;
    return address ? std::optional(*address + operand.mem.disp.value) : std::nullopt;
  }

  [[nodiscard]] Content content_of(const ZydisDecodedOperand& operand) const {
    const std::int64_t size = operand.size / 8;
    Content content;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && !is_high_byte(operand.reg.value)) {
      if (const auto number = dwarf_number_of(operand.reg.value))
        content = state_.registers[*number];
    } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      return {Content::Kind::constant, operand.imm.value.s};
    } else if (const auto address = address_of(operand)) {
      content = state_.in_frame(*address, size);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.disp.value == 0 &&
               operand.mem.index == ZYDIS_REGISTER_NONE) {
      const Content pointer = state_.in_register(
          dwarf_number_of(operand.mem.base).value_or(PrologueState::kMostRegisters));
      if (!pointer.is_pointee) content = {pointer.kind, pointer.number, 16, true};
    }
    content.size = std::min<std::uint64_t>(content.size, size);
    return content;
  }

  void write(const ZydisDecodedOperand& operand, Content content) {
    content.size = std::min<std::uint64_t>(content.size, operand.size / 8);
    if (const auto address = address_of(operand)) {
      state_.stores.push_back({*address, operand.size / 8, content});
    }
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return;
    const auto number = dwarf_number_of(operand.reg.value);
    if (!number) return;
    state_.write(*number, is_high_byte(operand.reg.value) ? Content{} : content);
  }

  PrologueState& state_;
  std::vector<Content> x87_;
  bool has_frame_ = false;
};

}  // namespace

std::unique_ptr<PrologueFollower> follow_prologue(PrologueState& state) {
  return std::make_unique<Follower>(state);
}

std::optional<std::int64_t> resting_stack_pointer(Bytes code) {
  std::int64_t top = -8;
  bool is_leading = true;
  while (!code.empty()) {
    const auto operation = decode_operation(code);
    if (!operation) return std::nullopt;
    code = code.subspan(operation->instruction.length);
    const ZydisMnemonic mnemonic = operation->mnemonic();
    const ZydisDecodedOperand& source = operation->operands[1];
    const bool names_it = whole_register(operation->operands[0]) == ZYDIS_REGISTER_RSP &&
                          operation->writes(ZYDIS_REGISTER_RSP);
    const bool is_constant = names_it && source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    std::int64_t growth = mnemonic == ZYDIS_MNEMONIC_PUSH ? 8 : 0;
    if (is_constant && mnemonic == ZYDIS_MNEMONIC_SUB) {
      growth = source.imm.value.s;
    } else if (is_constant && mnemonic == ZYDIS_MNEMONIC_ADD) {
      growth = -source.imm.value.s;
    } else if (names_it && mnemonic != ZYDIS_MNEMONIC_RET && mnemonic != ZYDIS_MNEMONIC_POP) {
      return std::nullopt;
    }
    if (growth > 0 && !is_leading) return std::nullopt;
    if (growth > 0) top -= growth;
    is_leading &= growth > 0 || mnemonic == ZYDIS_MNEMONIC_ENDBR64;
  }
  return top;
}

}  // namespace sdt::x86_64
