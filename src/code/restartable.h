// The critical sections of rseq(2) in a 64-bit file, which start again whenever they trap.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "elf/elf_file.h"

namespace sdt {

class RestartableSections {
 public:
  explicit RestartableSections(const ElfFile& file);

  [[nodiscard]] bool contain(LinkAddr address) const;

 private:
  std::vector<std::pair<LinkAddr, std::uint64_t>> sections_;  // start and length
};

}  // namespace sdt
