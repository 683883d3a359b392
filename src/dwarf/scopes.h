// The scopes around an instruction, and their variables. Private to this module.
#pragma once

#include <vector>

#include "dwarf/debug_info.h"
#include "dwarf/units.h"

namespace sdt {

// From a function inwards: its blocks, the calls that were inlined there, and their blocks.
struct Scopes {
  Units::Unit* unit = nullptr;
  std::vector<Dwarf_Die> dies;
};

Scopes scopes_at(Units& units, LinkAddr address);
bool is_function_scope(Dwarf_Die scope);

// The locals are those of the innermost function among `scopes`. `line` is 0 for the address's own.
std::shared_ptr<const Surroundings> make_surroundings(const ElfFile& file, Units& units,
                                                      Scopes scopes, LinkAddr address,
                                                      DebugInfo::Locals locals, int line = 0);
SourcePoint make_source_point(const ElfFile& file, Units& units, Scopes scopes, LinkAddr address,
                              int line);

}  // namespace sdt
