// The symbols that Fedora and others leave in a stripped file, compressed in .gnu_debugdata.
#pragma once

#include <memory>

#include "elf/elf_file.h"

namespace sdt {

// Null if it has none. Throws an Error where they are damaged.
std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& file);

}  // namespace sdt
