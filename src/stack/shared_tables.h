// Writes the tables by which hits walk their own stacks; see hit/unwind_tables.h.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "stack/module_code.h"

namespace sdt {

struct CodeRange {
  RuntimeAddr start{};
  RuntimeAddr end{};
  LoadBias bias{};
  std::shared_ptr<ModuleCode> code;
};

// Nothing is ever taken out, since a hit may be reading it. What finds no room is left to
// snapshots.
class SharedTables {
 public:
  explicit SharedTables(std::span<std::uint64_t> words) : words_(words) {}

  // Gives the image of a process with this code, or 0. Of two ranges that overlap, the first
  // counts.
  std::uint32_t add_image(std::span<const CodeRange> ranges);
  // The module in a frame's name; null if there is none.
  [[nodiscard]] ModuleCode* module_of(std::uint64_t name) const;

 private:
  struct KnownModule {
    std::uint64_t number = 0;
    std::map<LinkAddr, std::uint32_t> tables;  // of its segments, by their starts
  };

  const KnownModule* add_module(const std::shared_ptr<ModuleCode>& code);
  std::uint32_t append(const std::vector<std::uint64_t>& words);

  std::span<std::uint64_t> words_;
  std::size_t used_ = 1;
  std::vector<std::shared_ptr<ModuleCode>> modules_;
  std::map<const ModuleCode*, KnownModule> known_;
  std::map<std::vector<std::uint64_t>, std::uint32_t> images_;
};

}  // namespace sdt
