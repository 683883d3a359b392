// DWARF's location expressions as the pieces of a value. Private to this module.
#pragma once

#include <elfutils/libdw.h>

#include <vector>

#include "elf/elf_file.h"
#include "site/typed_value.h"

namespace sdt {

// What an expression may refer to at one instruction.
struct CodeContext {
  const ElfFile& file;
  LinkAddr address{};
  bool is_function_start = false;
  Formula call_frame;  // the stack pointer before the call
  Formula frame_base;
};

// None where it is optimised out there.
std::vector<ValuePiece> locate(Dwarf_Attribute location, const CodeContext& context);
// The same for a DW_AT_const_value.
std::vector<ValuePiece> constant_pieces(Dwarf_Attribute value);

}  // namespace sdt
