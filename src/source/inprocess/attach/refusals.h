// What rules out attaching to a process, found before anything in it is changed.
#pragma once

#include <cstdint>

#include "elf/elf_file.h"
#include "process/pid.h"

namespace sdt::inprocess {

// The most that any of its threads has.
std::uint64_t count_filters(Pid pid);

// Each throws an Error with the remedy.
void require_attachable(Pid pid);
void require_injectable(const ElfFile& program);
[[noreturn]] void refuse_second_tracer(Pid pid);

}  // namespace sdt::inprocess
