// DWARF's types as DataTypes. Private to this module.
#pragma once

#include "dwarf/units.h"
#include "site/data_type.h"

namespace sdt {

TypeRef data_type(Units& units, Dwarf_Die type);
// Of a variable, a member or a function's result. Null for void.
TypeRef data_type_of(Units& units, Dwarf_Die typed);

}  // namespace sdt
