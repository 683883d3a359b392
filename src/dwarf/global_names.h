// Variables, types and enumerators outside functions, by their names. Private to this module.
#pragma once

#include <string_view>

#include "dwarf/units.h"

namespace sdt {

// `name` may leave out its outer scopes. Where that fits several, the outermost counts.
NamedDies find_in_unit(Dwarf_Die unit, std::string_view name);
// Reads the whole file, once for each name.
const NamedDies& find_in_file(Units& units, std::string_view name);

}  // namespace sdt
