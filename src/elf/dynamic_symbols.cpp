#include "elf/dynamic_symbols.h"

#include <elf.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <optional>

#include "elf/elf_file.h"

namespace sdt {
namespace {

std::optional<std::uint64_t> dynamic_value(const ElfFile& file, std::uint64_t tag) {
  const Segment* segment = file.find_segment(PT_DYNAMIC);
  if (segment == nullptr) return std::nullopt;
  const Machine machine = file.machine();
  ByteReader reader(file.bytes(segment->offset, segment->file_size), machine.big_endian);
  while (!reader.at_end()) {
    const std::uint64_t found = reader.number(machine.word_size);
    const std::uint64_t value = reader.number(machine.word_size);
    if (!reader.ok() || found == DT_NULL) break;
    if (found == tag) return value;
  }
  return std::nullopt;
}

// From the table that the dynamic segment has under `tag`; empty if there is none.
Bytes dynamic_table(const ElfFile& file, std::uint64_t tag) {
  const auto address = dynamic_value(file, tag);
  return address ? file.bytes_from(LinkAddr{*address}) : Bytes{};
}

// Only the hash tables tell: the classic one in its header, GNU's by where its last chain ends.
std::uint64_t dynamic_symbol_count(const ElfFile& file) {
  ByteReader classic(dynamic_table(file, DT_HASH));
  classic.number(4);
  if (const std::uint64_t count = classic.number(4); classic.ok()) return count;

  ByteReader gnu(dynamic_table(file, DT_GNU_HASH));
  const std::uint64_t buckets = gnu.number(4);
  const std::uint64_t first_hashed = gnu.number(4);
  const std::uint64_t filter_words = gnu.number(4);
  gnu.take(4 + filter_words * 8);
  std::uint64_t last = 0;
  for (std::uint64_t i = 0; i < buckets && gnu.ok(); ++i) last = std::max(last, gnu.number(4));
  if (last < first_hashed) return 0;
  gnu.take((last - first_hashed) * 4);
  while (gnu.ok() && (gnu.number(4) & 1) == 0) ++last;
  return gnu.ok() ? last + 1 : 0;
}

}  // namespace

std::string_view read_soname(const ElfFile& file) {
  const auto position = dynamic_value(file, DT_SONAME);
  const Bytes names = dynamic_table(file, DT_STRTAB);
  if (!position || *position >= names.size()) return {};
  return ByteReader(names.subspan(*position)).c_string().substr(0, NAME_MAX);
}

std::vector<Symbol> read_dynamic_symbols(const ElfFile& file) {
  const Bytes table = dynamic_table(file, DT_SYMTAB);
  const Bytes names = dynamic_table(file, DT_STRTAB);
  const std::uint64_t count =
      std::min(dynamic_symbol_count(file), table.size() / sizeof(Elf64_Sym));
  std::vector<Symbol> symbols;
  for (std::uint64_t i = 1; i < count; ++i) {
    Elf64_Sym entry;
    std::memcpy(&entry, &table[i * sizeof entry], sizeof entry);
    if (entry.st_shndx == SHN_UNDEF || entry.st_name >= names.size()) continue;
    symbols.push_back({.name = ByteReader(names.subspan(entry.st_name)).c_string(),
                       .address = LinkAddr{entry.st_value},
                       .size = entry.st_size,
                       .type = static_cast<std::uint8_t>(ELF64_ST_TYPE(entry.st_info)),
                       .binding = static_cast<std::uint8_t>(ELF64_ST_BIND(entry.st_info))});
  }
  return symbols;
}

}  // namespace sdt
