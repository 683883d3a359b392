#include "dwarf/dwarf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <zstd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "dwarf/debug_file.h"
#include "dwarf/package.h"

namespace sdt {
namespace {

constexpr std::string_view kSharedPartLink = ".gnu_debugaltlink";

constexpr std::uint32_t kZstdMethod = 2;

std::atomic<std::uint64_t> dwarf_memory_in_use;

UniqueFd duplicate(int fd) { return UniqueFd(::fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

bool is_dwarf_section(const Section& section) {
  return section.name.find("debug") != std::string_view::npos && section.type != SHT_NOBITS;
}

// What libdw allocates to unpack the sections of `file`, up to a little over the limit.
std::uint64_t unpacked_size(const ElfFile& file) {
  std::uint64_t total = 0;
  for (const Section& section : file.sections()) {
    if (!is_dwarf_section(section) || total > kDwarfMemoryLimit) continue;
    std::uint64_t size = 0;
    if ((section.flags & SHF_COMPRESSED) != 0) {
      ByteReader header(file.bytes(section), file.machine().big_endian);
      header.take(file.machine().word_size);
      size = header.number(file.machine().word_size);
      // What comes out would be unpacked again.
      if (section.name.starts_with(".z")) size = kDwarfMemoryLimit;
    } else if (section.name.starts_with(".z")) {
      ByteReader header(file.bytes(section), true);
      if (as_text(header.take(4)) == "ZLIB") size = header.number(8);
    }
    total += std::min(size, kDwarfMemoryLimit) + 1;
  }
  return total;
}

GElf_Shdr current_header(const ElfFile& file, const Section& section) {
  GElf_Shdr header{};
  gelf_getshdr(elf_getscn(file.handle(), section.index), &header);
  return header;
}

void hide_from_libdw(const ElfFile& file, const Section& section) {
  GElf_Shdr header = current_header(file, section);
  header.sh_type = SHT_NOBITS;
  if (gelf_update_shdr(elf_getscn(file.handle(), section.index), &header) == 0) {
    throw Error({.cause = elf_errmsg(-1)});
  }
}

// libelf knows zstd only from version 0.189 on. Gives the bytes that the section then has.
std::unique_ptr<char[]> unpack_zstd(const ElfFile& file, const Section& section) {
  ByteReader packed(file.bytes(section), file.machine().big_endian);
  const std::size_t word = file.machine().word_size;
  if ((section.flags & SHF_COMPRESSED) == 0 || packed.number(4) != kZstdMethod) return nullptr;
  packed.align(word);
  const std::uint64_t size = packed.number(word);
  packed.take(word);
  auto bytes = std::make_unique_for_overwrite<char[]>(size);
  if (ZSTD_decompress(bytes.get(), size, packed.rest().data(), packed.rest().size()) != size)
    return nullptr;
  Elf_Scn* const handle = elf_getscn(file.handle(), section.index);
  for (Elf_Data* data : {elf_getdata(handle, nullptr), elf_rawdata(handle, nullptr)}) {
    if (data == nullptr) throw Error({.cause = elf_errmsg(-1)});
    data->d_buf = bytes.get();
    data->d_size = size;
    data->d_type = ELF_T_BYTE;
  }
  GElf_Shdr header = current_header(file, section);
  header.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
  gelf_update_shdr(handle, &header);
  return bytes;
}

// libdw passes over a section that it cannot unpack.
std::optional<Diagnosis> packed_section_problem(const ElfFile& file) {
  for (const Section& section : file.sections()) {
    const bool is_essential =
        section.name.starts_with(".debug_info") || section.name.starts_with(".debug_abbrev") ||
        section.name.starts_with(".debug_str") || section.name.starts_with(".debug_loclists");
    if (!is_essential || (current_header(file, section).sh_flags & SHF_COMPRESSED) == 0) continue;
    const auto method = ByteReader(file.bytes(section), file.machine().big_endian).number(4);
    if (method == ELFCOMPRESS_ZLIB || method == kZstdMethod)
      return {{.cause = fmt::format("{} is damaged", section.name)}};
    return {{.cause = fmt::format("{} is compressed with an unknown method", section.name),
             .remedy = "unpack it with objcopy --decompress-debug-sections"}};
  }
  return std::nullopt;
}

// A copy that nobody else can change or cut short.
UniqueFd private_copy(int fd, std::uint64_t size, const std::string& path) {
  UniqueFd copy(::memfd_create("dwo", MFD_CLOEXEC));
  for (off_t done = 0; static_cast<std::uint64_t>(done) < size;) {
    const ssize_t count = ::sendfile(copy.get(), fd, &done, size - done);
    if (count < 0) throw system_error(path, "copy it", errno);
    if (count == 0) break;
  }
  return copy;
}

// libdw has no call to name a unit's .dwo file. While this lives, it finds `path` in place of the
// string `name`, and nothing in place of the other strings of that section.
class SubstituteName {
 public:
  SubstituteName(const ElfFile& file, const char* name, const std::string& path) {
    for (const Section& section : file.sections()) {
      if (!is_dwarf_section(section) || !section.name.ends_with("_str")) continue;
      Elf_Data* data = elf_getdata(elf_getscn(file.handle(), section.index), nullptr);
      const auto start = reinterpret_cast<std::uintptr_t>(data != nullptr ? data->d_buf : nullptr);
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(name) - start;
      if (start == 0 || offset >= data->d_size) continue;
      strings_.reset(static_cast<char*>(std::calloc(data->d_size + path.size() + 1, 1)));
      if (!strings_) break;
      path.copy(strings_.get() + offset, path.size());
      data_ = data;
      original_ = std::exchange(data->d_buf, strings_.get());
      return;
    }
    throw Error({.cause = "a unit names its .dwo file in an unusual way",
                 .remedy = "build without -gsplit-dwarf"});
  }
  SubstituteName(const SubstituteName&) = delete;
  SubstituteName& operator=(const SubstituteName&) = delete;
  ~SubstituteName() { data_->d_buf = original_; }

 private:
  std::unique_ptr<char, void (*)(void*)> strings_{nullptr, std::free};
  Elf_Data* data_ = nullptr;
  void* original_ = nullptr;
};

const char* unit_text(Dwarf_CU* unit, unsigned attribute) {
  Dwarf_Die die;
  Dwarf_Attribute found;
  if (dwarf_cu_info(unit, nullptr, nullptr, &die, nullptr, nullptr, nullptr, nullptr) != 0)
    return {};
  return dwarf_formstring(dwarf_attr(&die, attribute, &found));
}

const char* split_file_name(Dwarf_CU* skeleton) {
  const char* name = unit_text(skeleton, DW_AT_dwo_name);
  return name != nullptr ? name : unit_text(skeleton, DW_AT_GNU_dwo_name);
}

Diagnosis without_subject(const Error& error) {
  const Diagnosis& said = error.diagnosis();
  return {.cause = said.subject.empty() ? said.cause : said.subject + ": " + said.cause,
          .remedy = said.remedy};
}

}  // namespace

DwarfFile::DwarfFile(const ElfFile& file, bool follows_links) {
  try {
    open(file, follows_links);
  } catch (const Error& error) {
    problem_ = without_subject(error);
  }
}

DwarfFile::~DwarfFile() {
  dwarf_end(dwarf_);
  dwarf_memory_in_use -= reserved_;
}

void DwarfFile::reserve(std::uint64_t bytes) {
  if (bytes > kDwarfMemoryLimit || dwarf_memory_in_use + bytes > kDwarfMemoryLimit) {
    throw Error(
        {.cause = fmt::format("it would take more than {} GiB of memory", kDwarfMemoryLimit >> 30),
         .remedy = "DWARF that is neither compressed nor split has no such limit"});
  }
  dwarf_memory_in_use += bytes;
  reserved_ += bytes;
}

void DwarfFile::open(const ElfFile& file, bool follows_links) {
  file_ = std::make_unique<ElfFile>(duplicate(file.fd()), file.path(), file.root());
  reserve(unpacked_size(*file_));
  const Section* link = nullptr;
  for (const Section& section : file_->sections()) {
    if (!is_dwarf_section(section)) continue;
    if (section.name == kSharedPartLink) link = &section;
    // Macros are never read, and can be most of what there is to unpack.
    if (section.name.find("debugaltlink") != std::string_view::npos ||
        section.name.ends_with("debug_macro")) {
      hide_from_libdw(*file_, section);
    } else if (auto bytes = unpack_zstd(*file_, section)) {
      unpacked_.push_back(std::move(bytes));
    }
  }
  dwarf_ = dwarf_begin_elf(file_->handle(), DWARF_C_READ, nullptr);
  const int failure = dwarf_errno();
  problem_ = packed_section_problem(*file_);
  if (problem_) return;
  if (dwarf_ == nullptr) throw Error({.cause = dwarf_errmsg(failure)});
  if (!follows_links) return;
  if (link != nullptr) open_shared_part(*link);
  if (file_->find_section(".debug_sup") != nullptr) {
    throw Error({.cause = "a part of it is in a supplementary file, which sdt does not read",
                 .remedy = "run dwz without --dwarf-5"});
  }
}

void DwarfFile::open_shared_part(const Section& link) {
  ByteReader reader(file_->bytes(link));
  const std::string name(reader.c_string());
  const auto part = find_shared_debug_file(*file_, name, reader.rest());
  shared_part_.reset(new DwarfFile(*part, false));
  if (const auto& problem = shared_part_->problem()) {
    throw Error({part->path(), problem->cause, problem->remedy});
  }
  dwarf_setalt(dwarf_, shared_part_->handle());
}

Dwarf_CU* DwarfFile::join(Dwarf_CU* skeleton, const UniqueFd& original, const std::string& path) {
  struct stat status {};
  ::fstat(original.get(), &status);
  reserve(status.st_size);
  const ElfFile half(private_copy(original.get(), status.st_size, path), path);
  reserve(unpacked_size(half));
  for (const Section& section : half.sections()) {
    if (section.name.find("debugaltlink") == std::string_view::npos) continue;
    throw Error({path, "is no .dwo file", "build the program again"});
  }
  const SubstituteName substitute(*file_, split_file_name(skeleton), fd_path(half.fd()));
  Dwarf_Die unit{};
  dwarf_cu_info(skeleton, nullptr, nullptr, nullptr, &unit, nullptr, nullptr, nullptr);
  if (unit.cu != nullptr) return unit.cu;
  throw Error({path, "is damaged, or belongs to another build", "build the program again"});
}

Dwarf_CU* DwarfFile::join_split_half(Dwarf_CU* skeleton) {
  const char* const name = split_file_name(skeleton);
  if (name == nullptr) throw Error({.cause = "a unit does not name its .dwo file"});
  const char* const built_in = unit_text(skeleton, DW_AT_comp_dir);
  const std::string beside = real_directory(file_->path());
  const auto below = [](const std::string& directory, const std::string& path) {
    return path.starts_with('/') ? path : directory + path;
  };
  const std::string as_built =
      below(below(beside, built_in != nullptr ? built_in : ".") + "/", name);
  try {
    for (const std::string& path : {below(beside, name), as_built}) {
      if (file_id_at(path)) return join(skeleton, open_regular_file(path), path);
    }
    if (const std::string package = real_path(file_->path()) + ".dwp"; file_id_at(package)) {
      std::uint64_t id = 0;
      dwarf_cu_info(skeleton, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
      if (!package_) package_ = std::make_unique<ElfFile>(package);
      return join(skeleton, extract_split_unit(*package_, id), package);
    }
  } catch (const Error& error) {
    throw Error(without_subject(error));
  }
  throw Error({.cause = fmt::format("{} is missing", as_built),
               .remedy = "put it back, or build without -gsplit-dwarf"});
}

}  // namespace sdt
