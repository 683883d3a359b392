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

// Whether it is built for this host's processor, and what to say if not.
bool is_for_the_agent(const ElfFile& program);
std::string foreign_program();

}  // namespace sdt::inprocess
