// What a command will load, found without running it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "process/modules.h"
#include "process/user.h"

namespace sdt {

struct CommandModules {
  std::string program;          // the ELF file that will run: for a script, its interpreter
  std::vector<Module> modules;  // that file, then its loader and libraries; none has a bias
};

// The program's own dynamic loader names the libraries, as it does for ldd, so run paths,
// LD_LIBRARY_PATH and LD_PRELOAD count as they will at the start. Throws an Error if the command
// cannot be found, or its loader says that it cannot be loaded.
CommandModules find_command_modules(const std::vector<std::string>& words,
                                    const std::optional<User>& user = {});

// The same without the loader and the libraries, which takes no other process.
CommandModules find_command_program(const std::vector<std::string>& words);

// The path in PT_INTERP; empty for a static program or a library.
std::string loader_path(const ElfFile& file);

}  // namespace sdt
