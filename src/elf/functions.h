// The stretches of code that a file's symbols and unwind table delimit.
#pragma once

#include <span>
#include <vector>

#include "elf/elf_file.h"
#include "elf/symbol_versions.h"
#include "elf/unwind_table.h"

namespace sdt {

struct FunctionName : VersionedName {
  bool is_local = false;
  bool is_weak = false;
  bool is_indirect = false;  // an IFUNC: the code here only picks the function of this name
};

// A function, or a part that the compiler has split off one.
struct Function {
  LinkAddr start{};
  std::uint64_t size = 0;
  std::vector<FunctionName> names;  // the most public first; none in a stripped file

  [[nodiscard]] LinkAddr end() const { return start + size; }
  [[nodiscard]] bool contains(LinkAddr address) const { return address - start < size; }
};

// From .symtab, .dynsym and .eh_frame of a 64-bit file. The linker's stubs are not functions.
class FunctionTable {
 public:
  // `debug_file` may be null. Both files must outlive the table.
  FunctionTable(const ElfFile& file, const ElfFile* debug_file);

  // By address. All of each lies in the file, in executable memory.
  [[nodiscard]] const std::vector<Function>& all() const { return functions_; }
  [[nodiscard]] const Function* starting_at(LinkAddr address) const;
  [[nodiscard]] const Function* containing(LinkAddr address) const;   // the innermost
  [[nodiscard]] const Function* last_before(LinkAddr address) const;  // by its start
  // The further entry points that assembly names inside `function`, which is one of all().
  [[nodiscard]] std::span<const Function> nested_in(const Function& function) const;
  // Those that start inside `function`.
  [[nodiscard]] std::span<const UnwindEntry> unwind_entries(const Function& function) const;

 private:
  void add_symbols(const ElfFile& file, const ElfFile* debug_file);
  void add_unnamed();
  void settle_sizes(const ElfFile& file);

  std::vector<UnwindEntry> entries_;  // by address
  std::vector<Function> functions_;
};

}  // namespace sdt
