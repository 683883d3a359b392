// Getting the agent into a command.
#pragma once

#include <string>

#include "base/unique_fd.h"
#include "elf/elf_file.h"

namespace sdt::inprocess {

// Throws an Error for a program whose loader would not load the agent.
void require_preloadable(const ElfFile& program);

// The agent's library, found from where this command lies, so that an installation can be moved.
class AgentLibrary {
 public:
  AgentLibrary();

  // "LD_PRELOAD=...", with whatever the user preloads.
  [[nodiscard]] std::string variable() const;

 private:
  std::string path_;
  UniqueFd file_;
};

}  // namespace sdt::inprocess
