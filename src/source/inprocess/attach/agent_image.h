// The agent's library as it lies in memory, made without a loader.
#pragma once

#include <string>
#include <vector>

#include "elf/elf_file.h"
#include "source/inprocess/address_space.h"
#include "source/inprocess/agent/protocol.h"
#include "source/inprocess/code_change.h"

namespace sdt::inprocess {

class AgentImage {
 public:
  // Throws an Error for the agent of another release.
  explicit AgentImage(const std::string& path);

  [[nodiscard]] std::uint64_t size() const { return size_; }  // whole pages

  struct Loaded {
    MachineCode bytes;
    AddressRange code;  // all else is data
    sdt_directory directory{};
  };
  [[nodiscard]] Loaded load(RuntimeAddr at) const;

 private:
  ElfFile file_;
  std::uint64_t size_ = 0;
  LinkAddr directory_{};
};

}  // namespace sdt::inprocess
