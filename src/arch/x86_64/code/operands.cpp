#include "arch/x86_64/code/operands.h"

#include <algorithm>

namespace sdt {

bool Operation::writes(ZydisRegister whole) const {
  const auto all = all_operands();
  return std::any_of(all.begin(), all.end(), [&](const ZydisDecodedOperand& operand) {
    return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
           whole_register(operand) == whole;
  });
}

std::optional<Operation> decode_operation(Bytes code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Operation operation;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                           &operation.instruction, operation.operands.data()))) {
    return std::nullopt;
  }
  return operation;
}

ZydisRegister whole_register(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

ZydisRegister whole_register(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(operand.reg.value)
                                                     : ZYDIS_REGISTER_NONE;
}

}  // namespace sdt
