// Private to this module: it shows libdw's types.
#pragma once

#include <elfutils/libdw.h>

#include <optional>

#include "arch/prototype.h"
#include "base/address.h"
#include "dwarf/units.h"

namespace sdt {

// Of the code at `start`, which `function` describes. None where `unit` has no types.
std::optional<Prototype> read_prototype(Units& units, Dwarf_Die unit, Dwarf_Die function,
                                        LinkAddr start);

}  // namespace sdt
