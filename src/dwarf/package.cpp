#include "dwarf/package.h"

#include <elf.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <map>
#include <string>

#include "base/error.h"

namespace sdt {
namespace {

using SectionContents = std::map<std::string, std::string>;

constexpr const char* kStringOffsets = ".debug_str_offsets.dwo";

// By the numbers that the index gives them: in GNU's version 2, and in version 5.
constexpr std::array<std::array<const char*, 2>, 9> kPackageSections = {{
    {},
    {".debug_info.dwo", ".debug_info.dwo"},
    {},
    {".debug_abbrev.dwo", ".debug_abbrev.dwo"},
    {".debug_line.dwo", ".debug_line.dwo"},
    {".debug_loc.dwo", ".debug_loclists.dwo"},
    {kStringOffsets, kStringOffsets},
    {},
    {nullptr, ".debug_rnglists.dwo"},
}};

Error damaged_package(const ElfFile& package) {
  return Error(
      {package.path(), "is damaged, or belongs to another build", "make it again with dwp"});
}

Bytes package_section(const ElfFile& package, std::string_view name) {
  const Section* section = package.find_section(name);
  if (section != nullptr && (section->flags & SHF_COMPRESSED) != 0) {
    throw Error(
        {package.path(), "is compressed", "unpack it with objcopy --decompress-debug-sections"});
  }
  return section != nullptr ? package.bytes(*section) : Bytes{};
}

std::uint64_t number_in(Bytes table, std::uint64_t index, std::size_t size) {
  ByteReader reader(table);
  reader.take(index * size);
  return reader.number(size);
}

// All units share one table of strings, of which this one needs few.
void add_own_strings(const ElfFile& package, std::size_t header_size, SectionContents& contents) {
  constexpr std::size_t kMostBytes = 1 << 30;
  const Bytes shared = package_section(package, ".debug_str.dwo");
  std::string& offsets = contents[kStringOffsets];
  std::string& strings = contents[".debug_str.dwo"];
  for (std::size_t at = header_size; at + 4 <= offsets.size(); at += 4) {
    ByteReader reader(shared);
    reader.take(ByteReader(as_bytes(offsets).subspan(at)).number(4));
    const auto offset = static_cast<std::uint32_t>(strings.size());
    strings.append(reader.c_string()).push_back('\0');
    if (!reader.ok() || strings.size() > kMostBytes) throw damaged_package(package);
    offsets.replace(at, 4, reinterpret_cast<const char*>(&offset), 4);
  }
}

SectionContents unit_sections(const ElfFile& package, std::uint64_t unit_id) {
  ByteReader index(package_section(package, ".debug_cu_index"));
  const bool is_version_5 = index.number(4) == 5;
  const std::uint64_t columns = index.number(4);
  const std::uint64_t units = index.number(4);
  const std::uint64_t slots = index.number(4);
  const Bytes ids = index.take(8 * slots);
  const Bytes rows = index.take(4 * slots);
  const Bytes kinds = index.take(4 * columns);
  const Bytes offsets = index.take(4 * columns * units);
  const Bytes sizes = index.take(4 * columns * units);
  std::uint64_t row = 0;
  for (std::uint64_t slot = 0; index.ok() && slot < slots; ++slot) {
    if (number_in(ids, slot, 8) == unit_id) row = number_in(rows, slot, 4);
  }
  if (row == 0 || row > units || columns > kPackageSections.size()) throw damaged_package(package);
  SectionContents contents;
  for (std::uint64_t column = 0; column < columns; ++column) {
    const std::uint64_t kind = number_in(kinds, column, 4);
    const char* name =
        kind < kPackageSections.size() ? kPackageSections[kind][is_version_5 ? 1 : 0] : nullptr;
    if (name == nullptr) continue;
    ByteReader section(package_section(package, name));
    section.take(number_in(offsets, (row - 1) * columns + column, 4));
    contents[name] = as_text(section.take(number_in(sizes, (row - 1) * columns + column, 4)));
    if (!section.ok()) throw damaged_package(package);
  }
  add_own_strings(package, is_version_5 ? 8 : 0, contents);
  return contents;
}

std::string as_object_file(SectionContents contents) {
  std::string& names = contents[".shstrtab"] = std::string(1, '\0');
  for (const auto& [name, bytes] : contents) names.append(name).push_back('\0');
  std::string image(sizeof(Elf64_Ehdr), '\0');
  std::vector<Elf64_Shdr> sections(1);
  Elf64_Word name_at = 1;
  for (const auto& [name, bytes] : contents) {
    sections.push_back({.sh_name = name_at,
                        .sh_type = Elf64_Word(&bytes == &names ? SHT_STRTAB : SHT_PROGBITS),
                        .sh_offset = image.size(),
                        .sh_size = bytes.size(),
                        .sh_addralign = 1});
    name_at += name.size() + 1;
    image += bytes;
  }
  image.resize((image.size() + 7) / 8 * 8);
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_REL,
      .e_machine = EM_X86_64,
      .e_version = EV_CURRENT,
      .e_shoff = image.size(),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = static_cast<Elf64_Half>(sections.size()),
      .e_shstrndx = static_cast<Elf64_Half>(sections.size() - 1)};
  image.replace(0, sizeof header, reinterpret_cast<const char*>(&header), sizeof header);
  return image.append(reinterpret_cast<const char*>(sections.data()),
                      sections.size() * sizeof(Elf64_Shdr));
}

}  // namespace

UniqueFd extract_split_unit(const ElfFile& package, std::uint64_t unit_id) {
  UniqueFd file(::memfd_create("dwo", MFD_CLOEXEC));
  if (!write_all(file.get(), as_object_file(unit_sections(package, unit_id)))) {
    throw system_error(package.path(), "copy a unit of it", errno);
  }
  return file;
}

}  // namespace sdt
