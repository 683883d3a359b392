// One ELF file, open for reading: its header, segments, sections and notes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/machine.h"
#include "base/address.h"
#include "base/byte_reader.h"
#include "base/files.h"

struct Elf;

namespace sdt {

struct Segment {
  std::uint32_t type = 0;   // PT_*
  std::uint32_t flags = 0;  // PF_*
  LinkAddr start{};
  FileOffset offset{};
  std::uint64_t file_size = 0;
  std::uint64_t memory_size = 0;
  std::uint64_t alignment = 0;
};

struct Section {
  std::string_view name;
  std::uint32_t index = 0;
  std::uint32_t type = 0;   // SHT_*
  std::uint64_t flags = 0;  // SHF_*
  LinkAddr address{};
  FileOffset offset{};
  std::uint64_t size = 0;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t alignment = 0;
};

class SymbolTable;

class ElfFile {
 public:
  // Throws an Error for anything but a whole ELF file.
  explicit ElfFile(const std::string& path);
  // `path` is only what messages and reports call the file.
  ElfFile(UniqueFd fd, std::string path, std::shared_ptr<const UniqueFd> root = nullptr);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  // Whether an open file starts as an ELF file does.
  static bool has_magic(int fd);

  [[nodiscard]] const std::string& path() const { return path_; }
  // The root directory of the process that has loaded it, where that is not ours; else null.
  [[nodiscard]] const std::shared_ptr<const UniqueFd>& root() const { return root_; }
  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] FileId id() const { return file_id(fd()); }
  [[nodiscard]] Elf* handle() const { return elf_.get(); }  // for libelf and libdw

  [[nodiscard]] Machine machine() const { return machine_; }
  [[nodiscard]] std::uint16_t type() const { return type_; }  // ET_*
  [[nodiscard]] LinkAddr entry_point() const { return entry_point_; }
  [[nodiscard]] std::string build_id() const;  // in hex; empty if there is none
  [[nodiscard]] bool is_debug_file() const;    // the headers of a program without its code

  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] const Segment* find_segment(std::uint32_t type) const;
  [[nodiscard]] const Section* find_section(std::string_view name) const;
  // The PT_LOAD that holds `address` in memory, .bss included.
  [[nodiscard]] const Segment* load_segment_at(LinkAddr address) const;
  // None for an address with no byte in the file.
  [[nodiscard]] std::optional<FileOffset> to_file_offset(LinkAddr address) const;
  [[nodiscard]] std::optional<LinkAddr> to_link_address(FileOffset offset) const;

  // Each is cut to what the file holds, and lives as long as this object.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] Bytes bytes(FileOffset offset, std::uint64_t size) const;
  [[nodiscard]] Bytes bytes(const Section& section) const;
  [[nodiscard]] Bytes bytes_from(LinkAddr address) const;  // to the end of its segment

  // Read on first use.
  [[nodiscard]] const SymbolTable& symbols() const;

 private:
  struct ElfCloser {
    void operator()(Elf* elf) const;
  };

  void read_header();
  void read_segments();
  void read_sections();

  UniqueFd fd_;
  std::string path_;
  std::shared_ptr<const UniqueFd> root_;
  std::unique_ptr<Elf, ElfCloser> elf_;
  Bytes bytes_;
  Machine machine_;
  std::uint16_t type_ = 0;
  LinkAddr entry_point_{};
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
  mutable std::unique_ptr<SymbolTable> symbols_;
};

}  // namespace sdt
