// DWARF packages, the .dwp files into which the .dwo files of a program are gathered.
#pragma once

#include <cstdint>

#include "elf/elf_file.h"

namespace sdt {

// One unit of the package as the .dwo file that it once was, in memory: libdw reads packages only
// from version 0.191 on. Throws an Error.
UniqueFd extract_split_unit(const ElfFile& package, std::uint64_t unit_id);

}  // namespace sdt
