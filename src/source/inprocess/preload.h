// Getting the agent into a command.
#pragma once

#include <optional>
#include <string>

#include "base/unique_fd.h"
#include "elf/elf_file.h"
#include "process/user.h"

namespace sdt::inprocess {

// Why the program's loader would not load the agent; empty if it would.
std::string preload_obstacle(const ElfFile& program, bool runs_as_root);
// A static program, or one with musl: its loader cannot load the agent, so we must inject that.
bool needs_injection(const ElfFile& program);
// Throws an Error if neither way would work.
void require_enterable(const ElfFile& program, const std::optional<User>& user);

// The agent's library, found from where this command lies, so that an installation can be moved.
class AgentLibrary {
 public:
  // `user` is whom the command runs as, if not as ourselves.
  explicit AgentLibrary(const std::optional<User>& user);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] FileId id() const { return file_id(file_.get()); }
  // "LD_PRELOAD=...", with whatever the user preloads.
  [[nodiscard]] std::string variable() const;

 private:
  std::string path_;
  UniqueFd file_;
};

}  // namespace sdt::inprocess
