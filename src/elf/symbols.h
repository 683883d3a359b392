// The defined symbols of .symtab and .dynsym, and a stripped Go program's functions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/address.h"
#include "elf/demangle.h"

namespace sdt {

class ElfFile;

struct Symbol {
  std::string_view name;  // mangled; .symtab may append "@VERSION"
  LinkAddr address{};     // for STT_TLS, the offset in the thread-local block
  std::uint64_t size = 0;
  std::uint32_t section = 0;
  std::uint32_t index = 0;   // in its table
  std::uint32_t unit = 0;    // a local's translation unit, counted by STT_FILE; 0 for globals
  std::uint8_t type = 0;     // STT_*
  std::uint8_t binding = 0;  // STB_*
  bool is_dynamic = false;   // from .dynsym
};

class SymbolTable {
 public:
  explicit SymbolTable(const ElfFile& file);

  // A symbol that is in both tables is here twice.
  [[nodiscard]] const std::vector<Symbol>& all() const { return symbols_; }
  [[nodiscard]] std::vector<const Symbol*> named(std::string_view name) const;
  // The function whose body holds `address`, by its most public name.
  [[nodiscard]] const Symbol* function_at(LinkAddr address) const;

 private:
  std::vector<Symbol> symbols_;
  std::vector<const Symbol*> functions_;  // by address, one for each
  mutable std::unordered_multimap<std::string_view, const Symbol*> by_name_;
};

}  // namespace sdt
