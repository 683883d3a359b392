// The names of addresses, for symbol().
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "process/modules.h"

namespace sdt {

class AddressNames {
 public:
  // "handler", "table+0x10", "libz+0x1a40" or the number. With kInOwnFile it is one of `own_file`.
  std::string name(std::uint64_t address, std::uint32_t pid,
                   const std::shared_ptr<const ElfFile>& own_file);

 private:
  struct File {
    std::shared_ptr<const ElfFile> file;
    std::unique_ptr<ElfFile> debug_file;
    std::map<LinkAddr, std::string> names;
  };
  struct Process {
    std::uint64_t read_at = 0;
    std::vector<Module> modules;
  };

  std::string name_in(const std::shared_ptr<const ElfFile>& file, LinkAddr address);

  std::map<FileId, File> files_;
  std::map<std::uint32_t, Process> processes_;
};

}  // namespace sdt
