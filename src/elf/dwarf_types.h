// Private to this module: it shows libdw's types.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <vector>

#include "elf/prototype.h"

namespace sdt {

// The entry that an attribute of `die`, or of the declaration that it completes, refers to.
std::optional<Dwarf_Die> referenced_die(Dwarf_Die die, unsigned attribute);
std::optional<Dwarf_Word> number_attribute(Dwarf_Die die, unsigned attribute);
bool flag_attribute(Dwarf_Die die, unsigned attribute);
std::vector<Dwarf_Die> child_dies(Dwarf_Die die);

// How a value of the type of `typed` (a parameter, or a function) is passed. None for void.
std::optional<PassedType> passed_type_of(Dwarf_Die typed);

}  // namespace sdt
