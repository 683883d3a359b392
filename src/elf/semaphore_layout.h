// Where a semaphore lies in the file, and whether the kernel will find it there.
#pragma once

#include <optional>
#include <string>

#include "elf/elf_file.h"
#include "site/site.h"

namespace sdt {

// None unless `address` is in memory that the program can write: nothing else may be raised.
std::optional<Semaphore> locate_semaphore(const ElfFile& file, LinkAddr address);

// For a semaphore that the kernel may miss, the cause and the remedy.
std::optional<std::string> semaphore_warning(const Semaphore& semaphore);

}  // namespace sdt
