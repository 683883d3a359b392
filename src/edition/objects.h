// The object files of each edition. An object that `build` made with -c is an ordinary object of
// the base edition, and carries the others in a section that linkers drop.
#pragma once

#include <string>
#include <vector>

#include "edition/toolchain.h"

namespace sdt {

// For a command with -c: returns the object that carries all editions.
std::string compile_object(const EditionToolchain& toolchain, const std::string& output,
                           BuildRunner& runner);

struct EditionObject {
  std::string origin;  // for messages
  std::string bytes;
};

// For a command that links: by edition, its sources compiled and its objects unpacked, in order.
std::vector<std::vector<EditionObject>> gather_objects(const EditionToolchain& toolchain,
                                                       const std::string& output,
                                                       BuildRunner& runner);

// The static libraries that hold objects made with -c, of which a linker takes only the base.
Words archives_with_editions(const CompileCommand& command);

}  // namespace sdt
