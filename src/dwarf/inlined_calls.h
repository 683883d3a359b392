// Where calls have been inlined. Private to this module.
#pragma once

#include "dwarf/debug_info.h"
#include "dwarf/units.h"

namespace sdt {

// See DebugInfo::inlined_calls().
std::vector<SourcePoint> find_inlined_calls(const ElfFile& file, Units& units,
                                            const std::function<bool(std::string_view)>& is_wanted,
                                            const std::vector<LinkAddr>& known);

}  // namespace sdt
