// The lines of /proc/PID/maps.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/files.h"
#include "process/pid.h"

namespace sdt {

struct Mapping {
  RuntimeAddr start{};
  RuntimeAddr end{};
  FileOffset offset{};
  bool writable = false;
  bool executable = false;
  bool shared = false;
  FileId file;       // inode 0 for anonymous memory
  std::string path;  // in the process's own mount namespace; may end in " (deleted)"
};

std::vector<Mapping> parse_mappings(std::string_view maps);
std::vector<Mapping> read_mappings(Pid pid);

// Where brk's heap begins, also while it is still empty.
RuntimeAddr heap_start(Pid pid);

// The address of this AT_* type that the kernel gave the process at its start.
std::optional<RuntimeAddr> auxiliary_address(Pid pid, std::uint64_t type, std::uint8_t word_size);

}  // namespace sdt
