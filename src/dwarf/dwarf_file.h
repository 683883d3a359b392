// The DWARF of one file, opened so that the file cannot make libdw block or take unbounded memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "elf/elf_file.h"

struct Dwarf;
struct Dwarf_CU;

namespace sdt {

// For all the sections that are unpacked, and all the .dwo files that are copied, at any one time.
constexpr std::uint64_t kDwarfMemoryLimit = std::uint64_t{2} << 30;

// libdw itself opens whatever path DWARF names, be it a FIFO or a device. So the files are found
// here, and it is never asked for a unit's split half but through join_split_half().
class DwarfFile {
 public:
  explicit DwarfFile(const ElfFile& file) : DwarfFile(file, true) {}
  DwarfFile(const DwarfFile&) = delete;
  DwarfFile& operator=(const DwarfFile&) = delete;
  ~DwarfFile();

  [[nodiscard]] Dwarf* handle() const { return dwarf_; }  // null where nothing can be read
  // Why not all of it can be read; the subject is empty.
  [[nodiscard]] const std::optional<Diagnosis>& problem() const { return problem_; }

  // Joins a skeleton to the unit in its .dwo or .dwp file. Throws an Error that says why it cannot.
  Dwarf_CU* join_split_half(Dwarf_CU* skeleton);

 private:
  DwarfFile(const ElfFile& file, bool follows_links);

  void open(const ElfFile& file, bool follows_links);
  void open_shared_part(const Section& link);
  Dwarf_CU* join(Dwarf_CU* skeleton, const UniqueFd& original, const std::string& path);
  void reserve(std::uint64_t bytes);

  std::unique_ptr<ElfFile> file_;           // a view of its own, which libdw changes
  std::unique_ptr<DwarfFile> shared_part_;  // what dwz has moved to another file
  std::unique_ptr<ElfFile> package_;        // of its split units
  std::vector<std::unique_ptr<char[]>> unpacked_;
  Dwarf* dwarf_ = nullptr;
  std::optional<Diagnosis> problem_;
  std::uint64_t reserved_ = 0;
};

}  // namespace sdt
