// The table by which Go's runtime names functions, and which stripping leaves.
#pragma once

#include <vector>

#include "elf/elf_file.h"
#include "elf/symbols.h"

namespace sdt {

// Appends a symbol for each. It reads the tables of Go 1.16 and later.
void add_go_functions(const ElfFile& file, std::vector<Symbol>& symbols);

// Whether Go code of this file passes arguments in registers, as it does from 1.17 on.
bool passes_go_arguments_in_registers(const ElfFile& file);

}  // namespace sdt
