// An x86-64 ELF file in memory, and the few edits that editions need. libelf lays a file out anew
// when it writes; these edits leave every other byte alone, so each can be undone exactly.
#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace sdt {

template <typename Record>
std::string_view record_bytes(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

template <typename Record>
void store_record(std::string& bytes, std::uint64_t offset, const Record& record) {
  bytes.replace(offset, sizeof record, record_bytes(record));
}

template <typename Record>
std::vector<Record> records_in(std::string_view bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  if (!records.empty()) std::memcpy(records.data(), bytes.data(), records.size() * sizeof(Record));
  return records;
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

struct ImageSymbol {
  std::string_view name;
  std::uint64_t value = 0;
  std::uint64_t size = 0;
  std::uint32_t section = 0;  // 0 where it lies in none
  std::uint8_t type = 0;
  std::uint8_t binding = 0;
  bool is_undefined = false;

  [[nodiscard]] bool is_function() const {
    return section != 0 && (type == STT_FUNC || type == STT_GNU_IFUNC);
  }
};

// A checked view of bytes that must outlive it. Sections are named by their index.
class ElfImage {
 public:
  // Throws unless the headers, and all that they point to, lie inside `bytes`.
  ElfImage(std::string_view bytes, std::string path);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  [[nodiscard]] const std::vector<Elf64_Shdr>& sections() const { return sections_; }

  [[nodiscard]] std::optional<std::size_t> find(std::string_view section_name) const;
  [[nodiscard]] std::string_view name(std::size_t section) const;
  [[nodiscard]] std::string_view content(std::size_t section) const;
  [[nodiscard]] bool holds_code(std::size_t section) const;
  // Every entry of the table of this type, in order; none if there is no such table.
  [[nodiscard]] std::vector<ImageSymbol> symbols(std::uint32_t table_type = SHT_SYMTAB) const;
  // The end of the last byte that the loader can see.
  [[nodiscard]] std::uint64_t loaded_size() const;

  // With a new, empty section that is not loaded.
  [[nodiscard]] std::string with_section(std::string_view name, std::uint64_t alignment,
                                         std::uint64_t flags = 0) const;
  // With other content in a section that is not loaded. Sizes are multiples of 8.
  [[nodiscard]] std::string with_content(std::size_t section, std::string_view content) const;
  struct NewName {
    std::size_t section;
    std::string name;
  };
  [[nodiscard]] std::string with_names(const std::vector<NewName>& names) const;
  // A linked file without its symbol table and debug information.
  [[nodiscard]] std::string stripped() const;

  [[nodiscard]] Error damaged(std::string_view what) const;

 private:
  [[nodiscard]] std::string_view slice(std::uint64_t offset, std::uint64_t size) const;
  [[nodiscard]] std::string_view string_at(std::size_t table, std::uint64_t offset) const;
  void read_sections();
  void append_table(std::string& image, std::vector<Elf64_Shdr> sections, std::size_t names_index,
                    std::string_view names) const;

  std::string_view bytes_;
  std::string path_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  std::size_t names_index_ = 0;
};

// Changes the binding of an entry in the symbol table `table` of `bytes`.
void set_binding(std::string& bytes, const Elf64_Shdr& table, std::size_t symbol,
                 std::uint8_t binding);

}  // namespace sdt
