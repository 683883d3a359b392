// What DWARF says about functions: their prototypes and their source lines.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "arch/prototype.h"
#include "dwarf/source_line.h"
#include "elf/elf_file.h"

namespace sdt {

class DebugInfo {
 public:
  // Of `file` itself or else of `debug_file`, which may be null. With no DWARF it knows nothing.
  // It warns of DWARF that is there, or should be, and cannot be read.
  DebugInfo(const ElfFile& file, const ElfFile* debug_file);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo();

  // Of the x86-64 function that starts at `start`.
  [[nodiscard]] std::optional<Prototype> prototype(LinkAddr start) const;
  [[nodiscard]] std::optional<SourceLine> line(LinkAddr address) const;

 private:
  class Units;
  const ElfFile& file_;
  std::unique_ptr<Units> units_;
};

}  // namespace sdt
