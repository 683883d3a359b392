// x86-64's instructions, as far as control flow and uprobes care; see InstructionSet.
#pragma once

#include <optional>
#include <string>

#include "base/byte_reader.h"
#include "code/instruction.h"

namespace sdt {

std::optional<Instruction> decode_instruction(Bytes code, LinkAddr address);

// In AT&T syntax.
std::string disassemble(Bytes code, LinkAddr address);

}  // namespace sdt
