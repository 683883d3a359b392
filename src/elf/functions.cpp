#include "elf/functions.h"

#include <elf.h>

#include <algorithm>
#include <tuple>

#include "arch/processor.h"
#include "elf/dynamic_symbols.h"

namespace sdt {
namespace {

bool lacks_sections(const ElfFile& file) { return file.sections().size() <= 1; }

// How many bytes of functions' code there can be from `address` on.
std::uint64_t code_room(const ElfFile& file, LinkAddr address) {
  const Segment* segment = file.load_segment_at(address);
  if (segment == nullptr || (segment->flags & PF_X) == 0) return 0;
  const std::uint64_t in_segment = file.bytes_from(address).size();
  if (lacks_sections(file))
    return processor_of(file.machine()).starts_as_the_plt(file.bytes_from(address)) ? 0
                                                                                    : in_segment;
  for (const Section& section : file.sections()) {
    if ((section.flags & SHF_EXECINSTR) == 0 || address - section.address >= section.size) continue;
    if (section.name.starts_with(".plt") || section.name == ".iplt") return 0;
    return std::min(in_segment, section.size - (address - section.address));
  }
  return 0;
}

auto publicity_order(const FunctionName& name) {
  return std::tuple(name.is_local, !name.is_default, name.name.find_first_not_of('_'),
                    name.name.size(), name.name, name.version.empty(), name.version);
}

// A symbol is in both tables, and .symtab may or may not spell its version.
void tidy_names(std::vector<FunctionName>& names) {
  std::sort(names.begin(), names.end(), [](const FunctionName& a, const FunctionName& b) {
    return publicity_order(a) < publicity_order(b);
  });
  const auto repeats = [](const FunctionName& kept, const FunctionName& next) {
    return kept.name == next.name && (next.version.empty() || next.version == kept.version);
  };
  names.erase(std::unique(names.begin(), names.end(), repeats), names.end());
}

template <typename Items>
auto first_starting_from(const Items& items, LinkAddr address) {
  return std::partition_point(items.begin(), items.end(),
                              [&](const auto& item) { return item.start < address; });
}

constexpr auto starts_earlier = [](const auto& a, const auto& b) { return a.start < b.start; };

}  // namespace

FunctionTable::FunctionTable(const ElfFile& file, const ElfFile* debug_file)
    : entries_(read_unwind_entries(file)) {
  std::erase_if(entries_, [&](const UnwindEntry& e) { return e.size > code_room(file, e.start); });
  std::sort(entries_.begin(), entries_.end(), starts_earlier);
  add_symbols(file, debug_file);
  add_unnamed();
  settle_sizes(file);
}

void FunctionTable::add_symbols(const ElfFile& file, const ElfFile* debug_file) {
  struct Found {
    LinkAddr start;
    const Symbol* symbol;
  };
  const auto is_function = [&](const Symbol& symbol) {
    if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) return true;
    // A label without a type may as well be data, unless the unwind table vouches for it.
    const auto entry = first_starting_from(entries_, symbol.address);
    // Arm's assemblers mark where code begins with `$x`.
    return symbol.type == STT_NOTYPE && !symbol.name.starts_with('$') && entry != entries_.end() &&
           entry->start == symbol.address;
  };
  std::vector<Found> found;
  const auto take = [&](const std::vector<Symbol>& symbols) {
    for (const Symbol& symbol : symbols) {
      if (!symbol.name.empty() && is_function(symbol) && code_room(file, symbol.address) != 0) {
        found.push_back({symbol.address, &symbol});
      }
    }
  };
  const auto dynamic = lacks_sections(file) ? read_dynamic_symbols(file) : std::vector<Symbol>{};
  take(dynamic);
  take(file.symbols().all());
  if (debug_file != nullptr) take(debug_file->symbols().all());
  std::sort(found.begin(), found.end(), starts_earlier);

  const SymbolVersions versions(file);
  for (const auto& [start, symbol] : found) {
    if (functions_.empty() || functions_.back().start != start) functions_.push_back({start});
    Function& function = functions_.back();
    function.size = std::max(function.size, symbol->size);
    function.names.push_back({versions.name_of(*symbol), symbol->binding == STB_LOCAL,
                              symbol->binding == STB_WEAK, symbol->type == STT_GNU_IFUNC});
  }
  for (Function& function : functions_) tidy_names(function.names);
}

void FunctionTable::add_unnamed() {
  std::vector<Function> unnamed;
  for (const UnwindEntry& entry : entries_) {
    const auto named = first_starting_from(functions_, entry.start);
    if (named != functions_.end() && named->start == entry.start) {
      if (named->size == 0) functions_[named - functions_.begin()].size = entry.size;
    } else if (containing(entry.start) == nullptr &&
               (unnamed.empty() || !unnamed.back().contains(entry.start))) {
      unnamed.push_back({entry.start, entry.size});
    }
  }
  const auto middle = functions_.insert(functions_.end(), unnamed.begin(), unnamed.end());
  std::inplace_merge(functions_.begin(), middle, functions_.end(), starts_earlier);
}

// A function of unknown size may reach to the next. Its control flow says how much is code.
void FunctionTable::settle_sizes(const ElfFile& file) {
  for (std::size_t i = 0; i < functions_.size(); ++i) {
    Function& function = functions_[i];
    if (function.size == 0) {
      function.size = i + 1 < functions_.size() ? functions_[i + 1].start - function.start : ~0ULL;
    }
    function.size = std::min(function.size, code_room(file, function.start));
  }
}

const Function* FunctionTable::starting_at(LinkAddr address) const {
  const auto found = first_starting_from(functions_, address);
  return found != functions_.end() && found->start == address ? &*found : nullptr;
}

const Function* FunctionTable::containing(LinkAddr address) const {
  // Assembly may name a few further entry points inside a function.
  constexpr int most_nested = 4;
  auto candidate = first_starting_from(functions_, address + 1);
  for (int i = 0; i < most_nested && candidate != functions_.begin(); ++i) {
    if ((--candidate)->contains(address)) return &*candidate;
  }
  return nullptr;
}

const Function* FunctionTable::last_before(LinkAddr address) const {
  const auto after = first_starting_from(functions_, address);
  return after != functions_.begin() ? &after[-1] : nullptr;
}

std::span<const Function> FunctionTable::nested_in(const Function& function) const {
  const auto next = functions_.begin() + (&function - functions_.data()) + 1;
  return {next, std::find_if(next, functions_.end(), [&](const Function& other) {
            return !function.contains(other.start);
          })};
}

std::span<const UnwindEntry> FunctionTable::unwind_entries(const Function& function) const {
  return {first_starting_from(entries_, function.start),
          first_starting_from(entries_, function.end())};
}

}  // namespace sdt
