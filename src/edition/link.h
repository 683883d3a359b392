// Links each edition as an ordinary file, with every function at the same address in all.
//
// GNU `ld -r` first joins an edition's functions into one section, slot by slot. The user's own
// linker then sees objects whose code has the same size in every edition.
#pragma once

#include <string>
#include <vector>

#include "edition/cpu_editions.h"
#include "edition/toolchain.h"

namespace sdt {

struct LinkedEditions {
  std::vector<LinkedEdition> editions;
  std::vector<std::string> warnings;
};

// `output` is the name that the file will have.
LinkedEditions link_editions(const EditionToolchain& toolchain, const std::string& output,
                             BuildRunner& runner);

}  // namespace sdt
