// How the code of a file reaches its variables once it is loaded.
#pragma once

#include "elf/elf_file.h"
#include "site/formula.h"

namespace sdt {

// The program may hold the one true copy of a library's variable, which only the GOT tells.
Formula variable_address(const ElfFile& file, LinkAddr address);
// `offset` is in the file's own thread-local block.
Formula thread_local_address(const ElfFile& file, std::uint64_t offset);
Formula module_address(LinkAddr address);

// From the thread pointer to an executable's thread-local variables.
std::int64_t offset_of_thread_block(const ElfFile& file, const Segment& block);

}  // namespace sdt
