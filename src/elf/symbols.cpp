#include "elf/symbols.h"

#include <gelf.h>

#include <algorithm>
#include <tuple>

#include "elf/budget.h"
#include "elf/go_functions.h"

namespace sdt {
namespace {

void read_symbol_section(const ElfFile& file, const Section& table, Budget& budget,
                         std::vector<Symbol>& symbols) {
  budget.spend(file.bytes(table).size() / sizeof(Elf32_Sym) * sizeof(Symbol));
  Elf_Data* const data = elf_getdata(elf_getscn(file.handle(), table.index), nullptr);
  std::uint32_t files_seen = 0;
  std::uint32_t unit = 0;
  GElf_Sym entry;
  for (int i = 1; gelf_getsym(data, i, &entry) != nullptr; ++i) {
    const char* const name = elf_strptr(file.handle(), table.link, entry.st_name);
    const bool has_name = name != nullptr && *name != '\0';
    const std::uint8_t type = GELF_ST_TYPE(entry.st_info);
    const std::uint8_t binding = GELF_ST_BIND(entry.st_info);
    // Linkers turn hidden globals into locals, under a nameless file or still marked hidden.
    if (type == STT_FILE) unit = has_name ? ++files_seen : 0;
    if (!has_name || type == STT_FILE || entry.st_shndx == SHN_UNDEF) continue;
    const bool is_static =
        binding == STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
    // The lowest bit of an ARM function's value only says that it is Thumb code.
    if (file.machine().arch == Arch::arm && type == STT_FUNC) entry.st_value &= ~1ULL;
    symbols.push_back({name, LinkAddr{entry.st_value}, entry.st_size, entry.st_shndx,
                       static_cast<std::uint32_t>(i), is_static ? unit : 0, type, binding,
                       table.type == SHT_DYNSYM});
  }
}

// Among aliases, `malloc` comes before `__libc_malloc`.
auto by_address_then_publicity(const Symbol* symbol) {
  return std::tuple(symbol->address, symbol->size == 0, symbol->binding == STB_LOCAL,
                    symbol->name.find_first_not_of('_'), symbol->name.size(), symbol->name);
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& file) {
  Budget budget(file, "symbols");
  for (const Section& section : file.sections()) {
    if (section.type == SHT_SYMTAB || section.type == SHT_DYNSYM) {
      read_symbol_section(file, section, budget, symbols_);
    }
  }
  if (file.find_section(".symtab") == nullptr) add_go_functions(file, symbols_);
  for (const Symbol& symbol : symbols_) {
    if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) functions_.push_back(&symbol);
  }
  std::sort(functions_.begin(), functions_.end(), [](const Symbol* a, const Symbol* b) {
    if (a->address != b->address) return a->address < b->address;
    return by_address_then_publicity(a) < by_address_then_publicity(b);
  });
  const auto is_alias = [](const Symbol* a, const Symbol* b) { return a->address == b->address; };
  functions_.erase(std::unique(functions_.begin(), functions_.end(), is_alias), functions_.end());
}

std::vector<const Symbol*> SymbolTable::named(std::string_view name) const {
  if (by_name_.empty()) {
    by_name_.reserve(symbols_.size());
    for (const Symbol& symbol : symbols_) by_name_.emplace(symbol.name, &symbol);
  }
  std::vector<const Symbol*> found;
  for (auto [at, end] = by_name_.equal_range(name); at != end; ++at) found.push_back(at->second);
  return found;
}

const Symbol* SymbolTable::function_at(LinkAddr address) const {
  const auto after = std::upper_bound(
      functions_.begin(), functions_.end(), address,
      [](LinkAddr wanted, const Symbol* symbol) { return wanted < symbol->address; });
  if (after == functions_.begin()) return nullptr;
  const Symbol* const symbol = *(after - 1);
  return address - symbol->address < std::max<std::uint64_t>(symbol->size, 1) ? symbol : nullptr;
}

}  // namespace sdt
