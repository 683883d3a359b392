#pragma once

#include <vector>

#include "elf/symbols.h"

namespace sdt {

// What a 64-bit file defines for the loader, found as the loader finds it: with no section
// headers.
std::vector<Symbol> read_dynamic_symbols(const ElfFile& file);

// Empty if the file has none.
std::string_view read_soname(const ElfFile& file);

}  // namespace sdt
