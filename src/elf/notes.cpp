#include "elf/notes.h"

#include "elf/elf_file.h"

namespace sdt {
namespace {

// A hole in a sparse file reads as any number of empty notes.
constexpr std::size_t kMostNotes = 1 << 21;

}  // namespace

Notes parse_notes(Bytes section, bool big_endian, std::size_t alignment) {
  Notes result;
  for (ByteReader reader(section, big_endian); !reader.at_end();) {
    const std::uint64_t owner_size = reader.number(4);
    const std::uint64_t description_size = reader.number(4);
    const auto type = static_cast<std::uint32_t>(reader.number(4));
    const std::string_view owner = as_text(reader.take(owner_size));
    reader.align(alignment);
    const std::size_t position = reader.position();
    const Bytes description = reader.take(description_size);
    reader.align(alignment);
    result.is_damaged = !reader.ok() || result.notes.size() == kMostNotes;
    if (result.is_damaged) break;
    result.notes.push_back({owner.substr(0, owner.find('\0')), type, description, position});
  }
  return result;
}

Notes read_notes(const ElfFile& file, std::string_view section_name) {
  Notes all;
  for (const Section& section : file.sections()) {
    if (section.name != section_name) continue;
    if (all.notes.size() >= kMostNotes) {
      all.is_damaged = true;
      break;
    }
    const Bytes bytes = file.bytes(section);
    const Notes found = parse_notes(bytes, file.machine().big_endian);
    all.notes.insert(all.notes.end(), found.notes.begin(), found.notes.end());
    all.is_damaged = all.is_damaged || found.is_damaged || bytes.size() != section.size;
  }
  return all;
}

}  // namespace sdt
