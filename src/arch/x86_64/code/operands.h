// An instruction with its operands. It shows Zydis's types, so only modules that link Zydis may
// use it.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <optional>
#include <span>

#include "base/byte_reader.h"

namespace sdt {

struct Operation {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  [[nodiscard]] ZydisMnemonic mnemonic() const { return instruction.mnemonic; }
  // Implicit ones too.
  [[nodiscard]] std::span<const ZydisDecodedOperand> all_operands() const {
    return {operands.data(), instruction.operand_count};
  }
  // Any part of it.
  [[nodiscard]] bool writes(ZydisRegister whole) const;
};

std::optional<Operation> decode_operation(Bytes code);

// %rax for %eax or %al.
ZydisRegister whole_register(ZydisRegister part);
// The same of an operand; ZYDIS_REGISTER_NONE if it is no register.
ZydisRegister whole_register(const ZydisDecodedOperand& operand);

}  // namespace sdt
