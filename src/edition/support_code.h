// The C that `sdt-edition build` adds to a program.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "edition/toolchain.h"

namespace sdt {

// The start-up check, alike in all editions.
std::string check_source(bool is_library);

constexpr std::string_view kPaddingNote = ".note.sdt.padding";

// Moves an edition's code up to where the others have theirs.
struct CodeShift {
  std::uint64_t bytes = 0;
  bool by_note = false;  // for linkers that put nothing else of ours before the code
};

// What the check knows of one edition. It also refers to all `imports`, so that every edition
// gets the same PLT and the same members of static libraries.
std::string identity_source(const EditionTarget& target, std::string_view file_name,
                            const std::vector<std::string>& imports, CodeShift shift);

}  // namespace sdt
