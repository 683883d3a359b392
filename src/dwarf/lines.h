// Source lines of one unit. It shows libdw's types, so only modules that link libdw may use it.
#pragma once

#include <elfutils/libdw.h>

#include <optional>

#include "base/address.h"
#include "dwarf/source_line.h"

namespace sdt {

std::optional<SourceLine> line_at(Dwarf_Die unit, LinkAddr address);
// Where the call stood that was inlined.
std::optional<SourceLine> line_of_call(Dwarf_Die unit, Dwarf_Die inlined);

}  // namespace sdt
