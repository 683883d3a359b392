// Questions to /proc/PID/maps that need no file to be opened.
#pragma once

#include <string>
#include <vector>

#include "elf/elf_file.h"
#include "process/mappings.h"

namespace sdt::kernel {

// None for a process that has ended, or is not ours to see.
std::vector<Mapping> try_read_mappings(Pid pid);

// The private ones, which are those that get breakpoints.
std::vector<Mapping> mappings_of_file(const std::vector<Mapping>& mappings, const ElfFile& file);

// Those that map some code of the file that many times, or more often.
std::vector<Pid> processes_with_copies(const ElfFile& file, std::size_t least);

// A text that changes when the process maps or unmaps a file's code. Throws an Error.
std::string code_mappings_of(Pid pid);

}  // namespace sdt::kernel
