#include "edition/elf_image.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

namespace sdt {
namespace {

constexpr std::uint64_t kLargestFileAlignment = 4096;

bool is_loaded(const Elf64_Shdr& section) { return (section.sh_flags & SHF_ALLOC) != 0; }

std::uint64_t size_in_file(const Elf64_Shdr& section) {
  return section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL ? 0 : section.sh_size;
}

std::uint64_t file_alignment(const Elf64_Shdr& section) {
  return std::clamp<std::uint64_t>(section.sh_addralign, 1, kLargestFileAlignment);
}

void append_section(std::string& image, Elf64_Shdr& section, std::string_view content) {
  image.resize(round_up(image.size(), file_alignment(section)));
  section.sh_offset = image.size();
  section.sh_size = content.size();
  image += content;
}

std::uint32_t append_name(std::string& names, std::string_view name) {
  const auto offset = names.size();
  names.append(name).push_back('\0');
  return offset;
}

}  // namespace

ElfImage::ElfImage(std::string_view bytes, std::string path)
    : bytes_(bytes), path_(std::move(path)) {
  if (!bytes.starts_with(ELFMAG) || bytes.size() < sizeof header_) {
    throw Error({.subject = path_, .cause = "is not an ELF file"});
  }
  std::memcpy(&header_, bytes.data(), sizeof header_);
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_machine != EM_X86_64) {
    throw Error({.subject = path_,
                 .cause = "is not built for x86-64",
                 .remedy = "editions exist only on x86-64"});
  }
  segments_ = records_in<Elf64_Phdr>(slice(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr)));
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_filesz != 0) std::ignore = slice(segment.p_offset, segment.p_filesz);
  }
  if (header_.e_shoff != 0) read_sections();
}

void ElfImage::read_sections() {
  // The first entry holds the counts that are too large for the ELF header.
  const auto first = records_in<Elf64_Shdr>(slice(header_.e_shoff, sizeof(Elf64_Shdr))).front();
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  names_index_ = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
  if (count > bytes_.size() || names_index_ >= count) throw damaged("its section table is wrong");
  sections_ = records_in<Elf64_Shdr>(slice(header_.e_shoff, count * sizeof(Elf64_Shdr)));
  // Sections do not overlap, and a copy of each must not multiply the file's size.
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < count; ++i) total += content(i).size();
  if (total > bytes_.size()) throw damaged("its sections overlap");
}

Error ElfImage::damaged(std::string_view what) const {
  return Error({.subject = path_,
                .cause = fmt::format("is damaged: {}", what),
                .remedy = "install or build it again"});
}

std::string_view ElfImage::slice(std::uint64_t offset, std::uint64_t size) const {
  if (offset > bytes_.size() || size > bytes_.size() - offset) throw damaged("it is cut short");
  return bytes_.substr(offset, size);
}

std::string_view ElfImage::content(std::size_t section) const {
  if (section >= sections_.size()) throw damaged("it refers to a section that is not there");
  const auto size = size_in_file(sections_[section]);
  return size == 0 ? std::string_view() : slice(sections_[section].sh_offset, size);
}

std::string_view ElfImage::string_at(std::size_t table, std::uint64_t offset) const {
  const auto strings = content(table);
  const auto rest = strings.substr(std::min<std::uint64_t>(offset, strings.size()));
  return rest.substr(0, rest.find('\0'));
}

std::string_view ElfImage::name(std::size_t section) const {
  return string_at(names_index_, sections_.at(section).sh_name);
}

std::optional<std::size_t> ElfImage::find(std::string_view section_name) const {
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    if (name(i) == section_name) return i;
  }
  return std::nullopt;
}

bool ElfImage::holds_code(std::size_t section) const {
  return section < sections_.size() && (sections_[section].sh_flags & SHF_EXECINSTR) != 0 &&
         size_in_file(sections_[section]) != 0;
}

std::vector<ImageSymbol> ElfImage::symbols(std::uint32_t table_type) const {
  const auto table = std::find_if(sections_.begin(), sections_.end(),
                                  [&](const auto& each) { return each.sh_type == table_type; });
  if (table == sections_.end()) return {};
  const std::size_t table_index = table - sections_.begin();
  std::vector<std::uint32_t> large_indexes;
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    if (sections_[i].sh_type == SHT_SYMTAB_SHNDX && sections_[i].sh_link == table_index) {
      large_indexes = records_in<std::uint32_t>(content(i));
    }
  }
  std::vector<ImageSymbol> symbols;
  for (const auto& entry : records_in<Elf64_Sym>(content(table_index))) {
    std::uint32_t section = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : 0;
    if (entry.st_shndx == SHN_XINDEX && symbols.size() < large_indexes.size()) {
      section = large_indexes[symbols.size()];
    }
    symbols.push_back({.name = string_at(table->sh_link, entry.st_name),
                       .value = entry.st_value,
                       .size = entry.st_size,
                       .section = section < sections_.size() ? section : 0,
                       .type = static_cast<std::uint8_t>(ELF64_ST_TYPE(entry.st_info)),
                       .binding = static_cast<std::uint8_t>(ELF64_ST_BIND(entry.st_info)),
                       .is_undefined = entry.st_shndx == SHN_UNDEF});
  }
  return symbols;
}

std::uint64_t ElfImage::loaded_size() const {
  std::uint64_t end = sizeof header_;
  end = std::max(end, header_.e_phoff + segments_.size() * sizeof(Elf64_Phdr));
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_filesz != 0) end = std::max(end, segment.p_offset + segment.p_filesz);
  }
  return end;
}

void ElfImage::append_table(std::string& image, std::vector<Elf64_Shdr> sections,
                            std::size_t names_index, std::string_view names) const {
  append_section(image, sections[names_index], names);
  image.resize(round_up(image.size(), 8));
  Elf64_Ehdr header = header_;
  header.e_shoff = image.size();
  header.e_shnum = sections.size() < SHN_LORESERVE ? sections.size() : 0;
  header.e_shstrndx = names_index < SHN_LORESERVE ? names_index : SHN_XINDEX;
  sections[0].sh_size = header.e_shnum == 0 ? sections.size() : 0;
  sections[0].sh_link = header.e_shstrndx == SHN_XINDEX ? names_index : 0;
  store_record(image, 0, header);
  for (const Elf64_Shdr& section : sections) image += record_bytes(section);
}

std::string ElfImage::with_section(std::string_view name, std::uint64_t alignment,
                                   std::uint64_t flags) const {
  std::string names(content(names_index_));
  auto sections = sections_;
  sections.push_back({.sh_name = append_name(names, name),
                      .sh_type = SHT_PROGBITS,
                      .sh_flags = flags,
                      .sh_addralign = alignment});
  const bool table_is_last =
      header_.e_shoff + sections_.size() * sizeof(Elf64_Shdr) == bytes_.size();
  std::string image(table_is_last ? bytes_.substr(0, header_.e_shoff) : bytes_);
  append_section(image, sections.back(), {});
  append_table(image, std::move(sections), names_index_, names);
  return image;
}

std::string ElfImage::with_content(std::size_t section, std::string_view content) const {
  auto sections = sections_;
  const std::uint64_t start = sections.at(section).sh_offset;
  const std::uint64_t end = start + this->content(section).size();
  const std::uint64_t table_end = header_.e_shoff + sections.size() * sizeof(Elf64_Shdr);
  if (start < loaded_size() || start > bytes_.size() || header_.e_shoff < loaded_size() ||
      (header_.e_shoff < end && table_end > start)) {
    throw damaged(fmt::format("{} overlaps another part of it", name(section)));
  }
  // Only a tool that rewrote the file can have left the section off its alignment.
  const std::uint64_t gap = round_up(start, file_alignment(sections[section])) - start;
  const std::uint64_t shift = gap + content.size() - (end - start);

  std::string image(bytes_.substr(0, start));
  image.append(gap, '\0').append(content).append(bytes_.substr(end));
  for (Elf64_Shdr& other : sections) {
    if (other.sh_offset >= end && size_in_file(other) != 0) other.sh_offset += shift;
  }
  sections[section].sh_offset = start + gap;
  sections[section].sh_size = content.size();
  Elf64_Ehdr header = header_;
  if (header.e_shoff >= end) header.e_shoff += shift;
  store_record(image, 0, header);
  for (std::size_t i = 0; i < sections.size(); ++i) {
    store_record(image, header.e_shoff + i * sizeof(Elf64_Shdr), sections[i]);
  }
  return image;
}

std::string ElfImage::with_names(const std::vector<NewName>& names) const {
  std::string table(content(names_index_));
  auto sections = sections_;
  for (const auto& [section, name] : names) sections.at(section).sh_name = append_name(table, name);
  std::string image(bytes_);
  append_table(image, std::move(sections), names_index_, table);
  return image;
}

std::string ElfImage::stripped() const {
  std::string image(bytes_.substr(0, loaded_size()));
  const std::string_view names = content(names_index_);
  // Loaded sections keep their indexes, which .dynsym holds.
  const auto last_loaded = std::find_if(sections_.rbegin(), sections_.rend(), is_loaded);
  const std::size_t fixed = std::max<std::size_t>(sections_.rend() - last_loaded, 1);
  std::vector<Elf64_Shdr> sections;
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    Elf64_Shdr section = sections_[i];
    const bool stays = section.sh_type == SHT_NOTE ||
                       (section.sh_type == SHT_PROGBITS && !name(i).starts_with(".debug_") &&
                        !name(i).starts_with(".zdebug_") && name(i) != ".gdb_index");
    if (is_loaded(section)) {
      if (section.sh_link >= fixed) section.sh_link = 0;
      sections.push_back(section);
    } else if (stays) {
      append_section(image, section, content(i));
      sections.push_back(section);
    } else if (i < fixed) {
      sections.emplace_back();
    }
  }
  sections.push_back(
      {.sh_name = sections_[names_index_].sh_name, .sh_type = SHT_STRTAB, .sh_addralign = 1});
  const std::size_t names_index = sections.size() - 1;
  append_table(image, std::move(sections), names_index, names);
  return image;
}

void set_binding(std::string& bytes, const Elf64_Shdr& table, std::size_t symbol,
                 std::uint8_t binding) {
  char& info =
      bytes.at(table.sh_offset + symbol * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_info));
  info = static_cast<char>(ELF64_ST_INFO(binding, ELF64_ST_TYPE(info)));
}

}  // namespace sdt
