// The file of a linker's --dependency-file, which CMake asks for where the linker can write one.
#pragma once

#include <string>

#include "edition/compile_command.h"

namespace sdt {

// The flags that make a link write `path` instead of the user's file; none if there is no such
// file.
Words divert_link_dependencies(const CompileCommand& command, const std::string& path);

// Writes the user's file from a diverted one, as if the linker had made `output` itself. `inputs`
// take the place of the temporary files, which lie beside `diverted`.
void write_link_dependencies(const CompileCommand& command, const std::string& diverted,
                             const std::string& output, Words inputs);

}  // namespace sdt
