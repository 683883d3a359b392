// The places in a file's code whose address the file holds or computes.
#pragma once

#include <vector>

#include "elf/elf_file.h"

namespace sdt::inprocess {

// It goes by what bytes look like, not by what they are known to be, so it errs only towards a
// reference too many. It finds labels in a `lea` or an immediate, stored pointers, and jump tables.
class CodeReferences {
 public:
  explicit CodeReferences(const ElfFile& file);

  [[nodiscard]] bool contains(LinkAddr address) const;

 private:
  struct Code {
    LinkAddr start{};
    std::vector<bool> is_referenced;
  };

  bool add(LinkAddr address);
  void add_pointers(const Segment& segment, Bytes bytes);
  void add_relative_tables(std::vector<LinkAddr> starts);

  const ElfFile& file_;
  std::vector<Code> code_;
};

}  // namespace sdt::inprocess
