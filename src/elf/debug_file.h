#pragma once

#include <memory>

#include "elf/elf_file.h"

namespace sdt {

// The separate file with the symbols and DWARF that were stripped from `file`, or null. It is
// looked for by build ID and by .gnu_debuglink, beside the file and under the directories of
// SDT_DEBUG_PATH (by default /usr/lib/debug), and is taken only if it belongs to this very build.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file);

}  // namespace sdt
