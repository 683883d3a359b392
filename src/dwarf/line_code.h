// Where the code of a source line begins. Private to this module.
#pragma once

#include "dwarf/debug_info.h"
#include "dwarf/units.h"

namespace sdt {

LineCode find_line_code(const ElfFile& file, Units& units, std::string_view path, int number);

}  // namespace sdt
