// What one file says about the addresses in it: how to leave their frames, and their names.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "dwarf/dwarf_file.h"
#include "elf/elf_file.h"
#include "elf/symbols.h"
#include "stack/frame_rules.h"
#include "stack/frames.h"

namespace sdt {

class ModuleCode {
 public:
  explicit ModuleCode(std::shared_ptr<const ElfFile> file);
  ModuleCode(const ModuleCode&) = delete;
  ModuleCode& operator=(const ModuleCode&) = delete;
  ~ModuleCode();

  // One instruction that has been seen in a stack. It stays where it is until forget_places().
  struct Place {
    std::optional<FrameRules> rules;
    std::vector<StackFrame> frames;  // the functions inlined there, then the one that holds them
    std::size_t bytes = 0;           // about how much memory it takes
  };

  // `is_return_address`: the instruction meant is the call before it, which may be a function's
  // last.
  const Place& place(LinkAddr address, bool is_return_address);
  void forget_places() { places_.clear(); }
  [[nodiscard]] std::size_t place_count() const { return places_.size(); }
  [[nodiscard]] const ElfFile& file() const { return *file_; }

 private:
  void open_debug_information();
  [[nodiscard]] std::optional<FrameRules> find_rules(LinkAddr address) const;
  [[nodiscard]] const Symbol* function_at(LinkAddr address) const;

  std::shared_ptr<const ElfFile> file_;
  std::unique_ptr<ElfFile> debug_file_;
  Dwarf_CFI_s* eh_frame_ = nullptr;
  std::optional<DwarfFile> dwarf_file_;
  Dwarf* dwarf_ = nullptr;
  bool is_open_ = false;
  std::unordered_map<std::uint64_t, Place> places_;
};

}  // namespace sdt
