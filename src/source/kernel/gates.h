// Gates: places where a target waits while we attach what it is about to need.
#pragma once

#include <vector>

#include "process/modules.h"

namespace sdt::kernel {

// In a dynamic loader: the function that it calls for debuggers when its list of files changes.
std::vector<FileOffset> loader_gates(const ElfFile& file);

// In a C library: the functions that make a process.
std::vector<FileOffset> fork_gates(const ElfFile& file);

// In any file: code that runs once it is mapped, before its constructors.
std::vector<FileOffset> start_gates(const ElfFile& file);

// Whether dlopen could load it. A program that is position-independent says that it may not.
bool is_library(const ElfFile& file);

// Whether the program makes its processes without its C library, as Go does.
bool forks_by_itself(const Module& module);

// Whether it would fail under our ptrace, as debuggers and LeakSanitizer do.
bool needs_ptrace_itself(const Module& module);

}  // namespace sdt::kernel
