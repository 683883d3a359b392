// Gives each function one place in all editions: a slot as large as its largest version.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "edition/elf_image.h"

namespace sdt {

using NameSet = std::set<std::string, std::less<>>;

class FunctionLayout {
 public:
  explicit FunctionLayout(std::size_t editions) : comdat_groups_(editions) {}

  // Objects come in link order, and `unit` tells an object from the others. Returns the object to
  // link instead, in which each code section is named after its slot.
  std::string add_object(std::size_t edition, std::size_t unit, const ElfImage& object);

  // Slots start out unplaced, which lets --gc-sections drop them.
  void place_all();
  // Places those of the functions that `linked` holds; false if there were none left.
  bool place_functions_of(const ElfImage& linked);

  // For `ld -r`: joins the placed slots into one section.
  [[nodiscard]] std::string linker_script() const;
  // The functions that placed code calls in other files, in any edition.
  [[nodiscard]] std::vector<std::string> imports() const;
  [[nodiscard]] bool defines(std::string_view symbol) const { return defined_.contains(symbol); }
  [[nodiscard]] bool has_resolvers() const { return has_resolvers_; }
  // Makes the symbols of `linked` unique again that add_object had to make weak.
  void restore_unique_symbols(std::string& linked, const std::string& path) const;

 private:
  struct Slot {
    std::string function;
    int rank = 0;
    std::uint64_t size = 0;
    std::uint64_t alignment = 1;
    NameSet calls;
    bool is_placed = false;
  };

  std::map<std::size_t, std::size_t> assign_slots(std::size_t edition, std::size_t unit,
                                                  const ElfImage& object,
                                                  const std::vector<ImageSymbol>& symbols);

  std::vector<Slot> slots_;
  std::map<std::string, std::size_t> slot_by_key_;
  std::vector<NameSet> comdat_groups_;  // by edition
  NameSet defined_;
  NameSet unique_symbols_;
  bool has_resolvers_ = false;
};

// The functions that both files hold, but not at the same address.
std::vector<std::string> moved_functions(const ElfImage& one, const ElfImage& other);

}  // namespace sdt
