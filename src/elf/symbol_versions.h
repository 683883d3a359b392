#pragma once

#include <string_view>
#include <unordered_map>

#include "base/byte_reader.h"
#include "elf/symbols.h"

namespace sdt {

struct VersionedName {
  std::string_view name;
  std::string_view version;  // empty where there is none
  bool is_default = true;    // what a program linked today gets
};

// The versions that a little-endian file gives its own symbols.
class SymbolVersions {
 public:
  explicit SymbolVersions(const ElfFile& file);

  [[nodiscard]] VersionedName name_of(const Symbol& symbol) const;

 private:
  Bytes numbers_;  // two bytes for each symbol of .dynsym
  std::unordered_map<unsigned, std::string_view> names_;
};

}  // namespace sdt
