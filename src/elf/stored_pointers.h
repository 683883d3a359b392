#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/address.h"

namespace sdt {

class ElfFile;
struct Section;

// The pointers in a file's data, as they will be once the loader has relocated them.
class StoredPointers {
 public:
  explicit StoredPointers(const ElfFile& file);

  // Where the eight bytes at `slot` point; none if that is not into this file. Null is 0.
  [[nodiscard]] std::optional<LinkAddr> target(LinkAddr slot) const;
  // The symbol that the loader binds `slot` to, or nothing.
  [[nodiscard]] std::string_view symbol(LinkAddr slot) const;
  // The IFUNC resolver of this file that the loader fills `slot` by.
  [[nodiscard]] std::optional<LinkAddr> resolver(LinkAddr slot) const;

 private:
  struct Relocation {
    LinkAddr slot{};
    std::optional<LinkAddr> target;
    const char* symbol = nullptr;
    LinkAddr resolver{};
  };

  void read_relocations(const Section& section);
  [[nodiscard]] const Relocation* find(LinkAddr slot) const;

  const ElfFile& file_;
  std::vector<Relocation> relocations_;  // by slot
};

}  // namespace sdt
