// Retpolines: code that stands in for an indirect jump or a `ret`, to hold back speculation.
#pragma once

#include <optional>

#include "code/instruction.h"
#include "elf/elf_file.h"

namespace sdt {

struct Thunk {
  Flow flow = Flow::ret;  // or indirect_jump
  LinkAddr action{};      // for a jump, the `mov` whose source is the target
};

std::optional<Thunk> thunk_at(const ElfFile& file, LinkAddr address);

}  // namespace sdt
