// Private to this module: it shows libdw's types.
#pragma once

#include <elfutils/libdw.h>

#include <optional>

#include "arch/processor.h"
#include "dwarf/classes.h"

namespace sdt {

// Its `size`, `shown_as` and `encoding`, for a number or a pointer that has no typedef.
PassedType scalar_reading(const Processor& processor, Dwarf_Die type);

// How a value of the type of `typed` (a parameter, or a function) is passed. None for void.
// Classes that are only declared are looked for in `definitions`, unless that is null.
std::optional<PassedType> passed_type_of(const Processor& processor, Dwarf_Die typed,
                                         ClassDefinitions* definitions);

}  // namespace sdt
