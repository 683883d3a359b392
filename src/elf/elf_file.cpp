#include "elf/elf_file.h"

#include <fmt/format.h>
#include <gelf.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/memory_bound.h"
#include "elf/notes.h"
#include "elf/symbols.h"

namespace sdt {
namespace {

Arch arch_of(unsigned elf_machine) {
  switch (elf_machine) {
    case EM_X86_64:
      return Arch::x86_64;
    case EM_386:
      return Arch::x86_32;
    case EM_AARCH64:
      return Arch::aarch64;
    case EM_ARM:
      return Arch::arm;
    case EM_RISCV:
      return Arch::riscv;
    case EM_PPC:
    case EM_PPC64:
      return Arch::powerpc;
    case EM_S390:
      return Arch::s390;
    default:
      return Arch::other;
  }
}

std::int64_t image_size(Elf* elf) {
  std::size_t size = 0;
  elf_rawfile(elf, &size);
  return static_cast<std::int64_t>(size);
}

Error damaged_file(const std::string& path, std::string_view part) {
  return Error({.subject = path,
                .cause = fmt::format("is truncated or damaged: its {} cannot be read", part),
                .remedy = "copy or build it again"});
}

Error not_elf(const std::string& path, int fd) {
  std::array<char, 8> start{};
  const ssize_t size = ::pread(fd, start.data(), start.size(), 0);
  const std::string_view text(start.data(), std::max<ssize_t>(size, 0));
  if (text.starts_with("#!"))
    return Error({path, "is a script, not an ELF file", "name its interpreter"});
  return Error({.subject = path,
                .cause = size == 0             ? "is empty, not an ELF file"
                         : text == "!<arch>\n" ? "is an archive, not an ELF file"
                                               : "is not an ELF file",
                .remedy = "name a linked program or shared library"});
}

}  // namespace

void ElfFile::ElfCloser::operator()(Elf* elf) const {
  allow_for_mapping(-image_size(elf));
  elf_end(elf);
}

ElfFile::ElfFile(const std::string& path) : ElfFile(open_regular_file(path), path) {}

ElfFile::ElfFile(UniqueFd fd, std::string path, std::shared_ptr<const UniqueFd> root)
    : fd_(std::move(fd)), path_(std::move(path)), root_(std::move(root)) {
  if (!has_magic(fd_.get())) throw not_elf(path_, fd_.get());
  elf_version(EV_CURRENT);
  // This mapping is writable. The kernel writes the breakpoints of a probed file into every
  // private read-only one, ours too, and they would hide the NOPs.
  struct stat status {};
  ::fstat(fd_.get(), &status);
  const std::int64_t size = status.st_size;
  allow_for_mapping(size);
  elf_.reset(elf_begin(fd_.get(), ELF_C_READ_MMAP_PRIVATE, nullptr));
  allow_for_mapping(image_size(handle()) - size);
  read_header();
  read_segments();
  read_sections();
}

ElfFile::~ElfFile() = default;

bool ElfFile::has_magic(int fd) {
  std::array<char, SELFMAG> magic{};
  return ::pread(fd, magic.data(), magic.size(), 0) == SELFMAG &&
         std::memcmp(magic.data(), ELFMAG, SELFMAG) == 0;
}

void ElfFile::read_header() {
  GElf_Ehdr header;
  std::size_t size = 0;
  const char* const image = elf_rawfile(handle(), &size);
  if (image == nullptr || gelf_getehdr(handle(), &header) == nullptr) {
    throw damaged_file(path_, "header");
  }
  bytes_ = as_bytes({image, size});
  machine_ = {
      .arch = arch_of(header.e_machine),
      .word_size = static_cast<std::uint8_t>(header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4),
      .big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB};
  type_ = header.e_type;
  entry_point_ = LinkAddr{header.e_entry};

  // libelf takes a table that the file's end cuts off for an empty one.
  const auto require_whole = [&](std::uint64_t offset, std::uint64_t length, const char* table) {
    if (bytes(FileOffset{offset}, length).size() != length) throw damaged_file(path_, table);
  };
  require_whole(header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize,
                "segment table");
  require_whole(header.e_shoff, std::uint64_t{header.e_shnum} * header.e_shentsize,
                "section table");
}

void ElfFile::read_segments() {
  std::size_t count = 0;
  if (elf_getphdrnum(handle(), &count) != 0) throw damaged_file(path_, "segment table");
  for (std::size_t i = 0; i < count; ++i) {
    GElf_Phdr entry;
    if (gelf_getphdr(handle(), static_cast<int>(i), &entry) == nullptr) {
      throw damaged_file(path_, "segment table");
    }
    segments_.push_back({entry.p_type, entry.p_flags, LinkAddr{entry.p_vaddr},
                         FileOffset{entry.p_offset}, entry.p_filesz, entry.p_memsz, entry.p_align});
  }
}

void ElfFile::read_sections() {
  std::size_t names = 0;
  if (elf_getshdrstrndx(handle(), &names) != 0) throw damaged_file(path_, "section table");
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(handle(), section)) != nullptr;) {
    GElf_Shdr entry;
    if (gelf_getshdr(section, &entry) == nullptr) throw damaged_file(path_, "section table");
    const char* const name = elf_strptr(handle(), names, entry.sh_name);
    sections_.push_back({name != nullptr ? name : "",
                         static_cast<std::uint32_t>(elf_ndxscn(section)), entry.sh_type,
                         entry.sh_flags, LinkAddr{entry.sh_addr}, FileOffset{entry.sh_offset},
                         entry.sh_size, entry.sh_link, entry.sh_info, entry.sh_addralign});
  }
}

std::string ElfFile::build_id() const {
  std::string hex;
  for (const Note& note : read_notes(*this, ".note.gnu.build-id").notes) {
    if (note.owner != "GNU" || note.type != NT_GNU_BUILD_ID) continue;
    for (const std::uint8_t byte : note.description) hex += fmt::format("{:02x}", byte);
    break;
  }
  return hex;
}

bool ElfFile::is_debug_file() const {
  const Section* const text = find_section(".text");
  return text != nullptr && text->type == SHT_NOBITS;
}

const Segment* ElfFile::find_segment(std::uint32_t type) const {
  for (const Segment& segment : segments_) {
    if (segment.type == type) return &segment;
  }
  return nullptr;
}

const Section* ElfFile::find_section(std::string_view name) const {
  for (const Section& section : sections_) {
    if (section.name == name) return &section;
  }
  return nullptr;
}

const Segment* ElfFile::load_segment_at(LinkAddr address) const {
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && address >= segment.start &&
        address - segment.start < segment.memory_size) {
      return &segment;
    }
  }
  return nullptr;
}

std::optional<FileOffset> ElfFile::to_file_offset(LinkAddr address) const {
  const Bytes stored = bytes_from(address);
  if (stored.empty()) return std::nullopt;
  return FileOffset{static_cast<std::uint64_t>(stored.data() - bytes_.data())};
}

std::optional<LinkAddr> ElfFile::to_link_address(FileOffset offset) const {
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && offset >= segment.offset &&
        offset - segment.offset < segment.file_size) {
      return segment.start + (offset - segment.offset);
    }
  }
  return std::nullopt;
}

Bytes ElfFile::bytes(FileOffset offset, std::uint64_t size) const {
  if (raw(offset) >= bytes_.size()) return {};
  return bytes_.subspan(raw(offset), std::min<std::uint64_t>(size, bytes_.size() - raw(offset)));
}

Bytes ElfFile::bytes(const Section& section) const {
  return section.type == SHT_NOBITS ? Bytes() : bytes(section.offset, section.size);
}

Bytes ElfFile::bytes_from(LinkAddr address) const {
  const Segment* const segment = load_segment_at(address);
  if (segment == nullptr) return {};
  const Bytes stored = bytes(segment->offset, segment->file_size);
  return stored.subspan(std::min<std::uint64_t>(address - segment->start, stored.size()));
}

const SymbolTable& ElfFile::symbols() const {
  if (!symbols_) symbols_ = std::make_unique<SymbolTable>(*this);
  return *symbols_;
}

}  // namespace sdt
