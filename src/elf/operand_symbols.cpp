#include "elf/operand_symbols.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "elf/symbols.h"
#include "elf/variable_addresses.h"

namespace sdt {
namespace {

using Resolved = std::variant<SymbolValue, Unavailable>;

// A static function's own file's variable hides a global of that name, and other files' statics
// are out of its sight. Where the function is global, its file is not recorded.
void keep_visible(const ElfFile& file, LinkAddr site, std::vector<const Symbol*>& candidates) {
  const Symbol* const function = file.symbols().function_at(site);
  if (function == nullptr || function->unit == 0) return;
  const bool has_own = std::any_of(candidates.begin(), candidates.end(), [&](const Symbol* symbol) {
    return symbol->unit == function->unit;
  });
  const std::uint32_t unit = has_own ? function->unit : 0;
  std::erase_if(candidates, [&](const Symbol* symbol) { return symbol->unit != unit; });
}

bool are_one_object(const std::vector<const Symbol*>& symbols) {
  return !symbols.empty() && std::all_of(symbols.begin(), symbols.end(), [&](const Symbol* symbol) {
    return symbol->address == symbols.front()->address;
  });
}

Resolved from_thread_pointer(const ElfFile& file, const Symbol& symbol) {
  const Segment* const block = file.find_segment(PT_TLS);
  if (block == nullptr) return Unavailable{"the file has no thread-local block"};
  return SymbolValue{offset_of_thread_block(file, *block) +
                     static_cast<std::int64_t>(raw(symbol.address))};
}

Resolved from_offset_table(const ElfFile& file, const Symbol& symbol) {
  const auto table = file.symbols().named("_GLOBAL_OFFSET_TABLE_");
  if (!are_one_object(table)) return Unavailable{"the global offset table's address is not known"};
  return SymbolValue{static_cast<std::int64_t>(symbol.address - table.front()->address)};
}

// Only a library still calls __tls_get_addr; in an executable, linkers relax the call away.
bool keeps_dynamic_tls(const ElfFile& file) {
  const Section* const imports = file.find_section(".dynstr");
  return file.type() == ET_DYN && file.find_segment(PT_INTERP) == nullptr && imports != nullptr &&
         as_text(file.bytes(*imports)).find("__tls_get_addr") != std::string_view::npos;
}

Resolved with_modifier(const ElfFile& file, const Symbol& symbol, std::string_view modifier) {
  const auto value = static_cast<std::int64_t>(raw(symbol.address));
  if (symbol.type != STT_TLS) {
    if (modifier.empty()) return SymbolValue{value, symbol.section != SHN_ABS};
    if (modifier == "GOTOFF") return from_offset_table(file, symbol);
  } else if (file.machine().arch == Arch::x86_32 ? modifier == "ntpoff" || modifier == "NTPOFF"
                                                 : modifier == "tpoff" || modifier == "TPOFF") {
    return from_thread_pointer(file, symbol);
  } else if ((modifier == "dtpoff" || modifier == "DTPOFF") && keeps_dynamic_tls(file)) {
    return SymbolValue{value};
  }
  return Unavailable{
      fmt::format("only the linker knows the value of {}@{}", symbol.name, modifier)};
}

}  // namespace

Resolved resolve_operand_symbol(const ElfFile& file, LinkAddr site, std::string_view name,
                                std::string_view modifier) {
  auto candidates = file.symbols().named(name);
  if (candidates.empty()) {
    return Unavailable{
        fmt::format("{} is not in the symbol table{}", name,
                    file.find_section(".symtab") == nullptr && !name.starts_with(".L")
                        ? " (the file is stripped)"
                        : "")};
  }
  if (!are_one_object(candidates)) keep_visible(file, site, candidates);
  if (!are_one_object(candidates))
    return Unavailable{fmt::format("several variables are named {}", name)};
  return with_modifier(file, *candidates.front(), modifier);
}

}  // namespace sdt
