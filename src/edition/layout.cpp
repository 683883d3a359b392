#include "edition/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace sdt {
namespace {

constexpr std::string_view kSlotPrefix = ".text.sdt.";

// GNU ld's order, which keeps rarely run code off the pages of the rest.
int rank_of(std::string_view section) {
  constexpr std::array kPrefixes = {".text.unlikely", ".text.exit", ".text.startup", ".text.hot"};
  return std::find_if(kPrefixes.begin(), kPrefixes.end(),
                      [&](const char* prefix) { return section.starts_with(prefix); }) -
         kPrefixes.begin();
}

// For each section, its function: the first by address, then by name among aliases.
std::map<std::size_t, const ImageSymbol*> first_functions(const std::vector<ImageSymbol>& symbols) {
  std::map<std::size_t, const ImageSymbol*> first;
  for (const ImageSymbol& symbol : symbols) {
    if (!symbol.is_function()) continue;
    const ImageSymbol*& known = first[symbol.section];
    if (known == nullptr ||
        std::pair(symbol.value, symbol.name) < std::pair(known->value, known->name)) {
      known = &symbol;
    }
  }
  return first;
}

// The members of COMDAT groups, each with whether the linker keeps it: only a group's first copy.
std::map<std::size_t, bool> comdat_members(const ElfImage& object,
                                           const std::vector<ImageSymbol>& symbols, NameSet& seen) {
  std::map<std::size_t, bool> members;
  for (std::size_t i = 0; i < object.sections().size(); ++i) {
    const Elf64_Shdr& group = object.sections()[i];
    if (group.sh_type != SHT_GROUP || group.sh_info >= symbols.size()) continue;
    const auto words = records_in<std::uint32_t>(object.content(i));
    if (words.empty() || (words.front() & GRP_COMDAT) == 0) continue;
    const ImageSymbol& signature = symbols[group.sh_info];
    const bool is_first =
        seen.emplace(signature.type == STT_SECTION ? object.name(signature.section)
                                                   : signature.name)
            .second;
    for (std::size_t word = 1; word < words.size(); ++word) members[words[word]] = is_first;
  }
  return members;
}

void collect_calls(std::string_view relocations, const std::vector<ImageSymbol>& symbols,
                   NameSet& calls) {
  for (const auto& relocation : records_in<Elf64_Rela>(relocations)) {
    const auto index = ELF64_R_SYM(relocation.r_info);
    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_PLT32 && index < symbols.size() &&
        symbols[index].is_undefined && symbols[index].binding == STB_GLOBAL) {
      calls.emplace(symbols[index].name);
    }
  }
}

// A static function's name is qualified by its file's.
std::map<std::string, std::set<std::uint64_t>> function_addresses(const ElfImage& linked) {
  std::map<std::string, std::set<std::uint64_t>> addresses;
  std::string_view unit;
  for (const ImageSymbol& symbol : linked.symbols()) {
    if (symbol.type == STT_FILE) unit = symbol.name;
    if (!symbol.is_function() || linked.name(symbol.section).starts_with(".plt")) continue;
    const bool is_static = symbol.binding == STB_LOCAL && !unit.empty();
    addresses[is_static ? fmt::format("{} of {}", symbol.name, unit) : std::string(symbol.name)]
        .insert(symbol.value);
  }
  return addresses;
}

}  // namespace

std::map<std::size_t, std::size_t> FunctionLayout::assign_slots(
    std::size_t edition, std::size_t unit, const ElfImage& object,
    const std::vector<ImageSymbol>& symbols) {
  const auto functions = first_functions(symbols);
  const auto comdat = comdat_members(object, symbols, comdat_groups_[edition]);
  std::map<std::size_t, std::size_t> slot_by_section;
  for (std::size_t i = 0; i < object.sections().size(); ++i) {
    const auto member = comdat.find(i);
    const bool is_comdat = member != comdat.end();
    const auto section_name = object.name(i);
    const bool is_text = section_name == ".text" || section_name.starts_with(".text.");
    if (!object.holds_code(i) || !is_text || (is_comdat && !member->second)) continue;

    // An inline function may come from another unit in another edition.
    const auto function = functions.find(i);
    const auto name = function != functions.end() ? function->second->name : "";
    const std::string key = name.empty() ? fmt::format("{} {}", unit, i)
                            : is_comdat  ? std::string(name)
                                         : fmt::format("{} {}", unit, name);
    const auto [entry, is_new] = slot_by_key_.try_emplace(key, slots_.size());
    if (is_new) slots_.push_back({.function = std::string(name), .rank = rank_of(section_name)});
    Slot& slot = slots_[entry->second];
    slot.size = std::max(slot.size, object.sections()[i].sh_size);
    slot.alignment = std::max(slot.alignment, object.sections()[i].sh_addralign);
    slot_by_section[i] = entry->second;
  }
  return slot_by_section;
}

std::string FunctionLayout::add_object(std::size_t edition, std::size_t unit,
                                       const ElfImage& object) {
  const auto symbols = object.symbols();
  const auto slot_by_section = assign_slots(edition, unit, object, symbols);
  std::vector<ElfImage::NewName> names;
  names.reserve(slot_by_section.size());
  for (const auto& [section, slot] : slot_by_section) {
    names.push_back({section, fmt::format("{}{}", kSlotPrefix, slot)});
  }
  std::string renamed = object.with_names(names);

  const Elf64_Shdr* symbol_table = nullptr;
  for (std::size_t i = 0; i < object.sections().size(); ++i) {
    const Elf64_Shdr& section = object.sections()[i];
    if (section.sh_type == SHT_SYMTAB && symbol_table == nullptr) symbol_table = &section;
    const auto slot = slot_by_section.find(section.sh_info);
    if (section.sh_type != SHT_RELA || slot == slot_by_section.end()) continue;
    collect_calls(object.content(i), symbols, slots_[slot->second].calls);
  }
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    const ImageSymbol& symbol = symbols[i];
    has_resolvers_ |= symbol.type == STT_GNU_IFUNC && !symbol.is_undefined;
    if (symbol.section == 0 || symbol.binding == STB_LOCAL) continue;
    defined_.emplace(symbol.name);
    // Joining the slots dissolves the groups, and a static library may hold another copy.
    if ((object.sections()[symbol.section].sh_flags & SHF_GROUP) == 0) continue;
    if (symbol.binding == STB_GNU_UNIQUE) unique_symbols_.emplace(symbol.name);
    set_binding(renamed, *symbol_table, i, STB_WEAK);
  }
  return renamed;
}

void FunctionLayout::restore_unique_symbols(std::string& linked, const std::string& path) const {
  const ElfImage image(linked, path);
  const auto table = image.find(".dynsym");
  if (!table) return;
  const auto symbols = image.symbols(SHT_DYNSYM);
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].binding != STB_WEAK || !unique_symbols_.contains(symbols[i].name)) continue;
    set_binding(linked, image.sections()[*table], i, STB_GNU_UNIQUE);
    linked[EI_OSABI] = ELFOSABI_GNU;
  }
}

void FunctionLayout::place_all() {
  for (Slot& slot : slots_) slot.is_placed = true;
}

bool FunctionLayout::place_functions_of(const ElfImage& linked) {
  std::set<std::string_view> present;
  for (const ImageSymbol& symbol : linked.symbols()) {
    if (symbol.is_function()) present.insert(symbol.name);
  }
  bool found = false;
  for (Slot& slot : slots_) {
    // A file without symbols may hold any of them.
    if (slot.is_placed || !(present.empty() || present.contains(slot.function))) continue;
    found = slot.is_placed = true;
  }
  return found;
}

std::string FunctionLayout::linker_script() const {
  std::vector<std::size_t> order(slots_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return slots_[a].rank < slots_[b].rank; });
  std::string body;
  std::uint64_t end = 0;
  std::uint64_t alignment = 16;
  for (const std::size_t index : order) {
    const Slot& slot = slots_[index];
    if (!slot.is_placed) continue;
    const std::uint64_t start = round_up(end, slot.alignment);
    body += fmt::format("  . = {:#x}; *({}{})\n", start, kSlotPrefix, index);
    end = start + slot.size;
    alignment = std::max(alignment, slot.alignment);
  }
  // The gaps hold int3.
  return fmt::format("SECTIONS {{ .text 0 : ALIGN({}) {{\n{}  . = {:#x};\n}} =0xcccccccc }}\n",
                     alignment, body, end);
}

std::vector<std::string> FunctionLayout::imports() const {
  NameSet all;
  for (const Slot& slot : slots_) {
    if (slot.is_placed) all.insert(slot.calls.begin(), slot.calls.end());
  }
  std::erase_if(all, [&](const std::string& name) { return defines(name); });
  return {all.begin(), all.end()};
}

std::vector<std::string> moved_functions(const ElfImage& one, const ElfImage& other) {
  const auto others = function_addresses(other);
  std::vector<std::string> moved;
  for (const auto& [name, here] : function_addresses(one)) {
    const auto found = others.find(name);
    if (found == others.end()) continue;
    // Files of one name may each have a function of one name, which an edition may lack.
    const auto& there = found->second;
    if (!std::includes(here.begin(), here.end(), there.begin(), there.end()) &&
        !std::includes(there.begin(), there.end(), here.begin(), here.end())) {
      moved.push_back(name);
    }
  }
  return moved;
}

}  // namespace sdt
