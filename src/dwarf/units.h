// The compilation units of a file, and its functions by address. Private to this module.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "arch/processor.h"
#include "dwarf/classes.h"
#include "dwarf/dwarf_file.h"

namespace sdt {

// What one name means in a unit or a file.
struct NamedDies {
  std::optional<Dwarf_Die> variable;
  std::optional<Dwarf_Die> unplaced_variable;  // a definition that has no location
  std::optional<Dwarf_Die> type;
  std::optional<Dwarf_Die> enumeration;  // that has an enumerator of that name
};

// Clang writes no .debug_aranges, so libdw's lookup will not do. Types keep this alive.
class Units : public std::enable_shared_from_this<Units> {
 public:
  struct Unit {
    Dwarf_Die die;
    bool is_skeleton = false;
    bool has_code = false;
    Dwarf_Die contents;  // the same, or its other half in a .dwo file
    std::optional<Diagnosis> problem;
    int times_indexed = 0;
  };
  struct FoundFunction {
    Unit* unit = nullptr;
    Dwarf_Die die;
  };

  explicit Units(const ElfFile& file);

  [[nodiscard]] Dwarf* handle() const { return dwarf_.handle(); }
  [[nodiscard]] const Processor& processor() const { return processor_; }
  std::vector<Unit>& all() { return units_; }
  Unit* unit_at(LinkAddr address);
  // Gives its `contents`.
  Dwarf_Die join(Unit& unit);
  // Both throw an Error where the DWARF that may describe it cannot be read.
  std::optional<FoundFunction> function_starting_at(LinkAddr start);
  std::optional<FoundFunction> function_containing(LinkAddr address);
  ClassDefinitions& definitions() { return definitions_; }

  std::map<std::string, NamedDies, std::less<>> searched_names;  // in the whole file

 private:
  struct Range {
    LinkAddr start;
    LinkAddr end;
    std::size_t unit;
  };
  struct Extent {
    LinkAddr end;
    Dwarf_Die function;
  };

  void read_units();
  void for_each_code_range(Dwarf_Die die, std::optional<Diagnosis>& problem,
                           const std::function<void(LinkAddr, LinkAddr)>& visit);
  std::optional<Dwarf_Die> next_unit();
  void index_functions(Unit& unit, Dwarf_Die scope, bool deeply, int depth);
  std::optional<FoundFunction> find_function(LinkAddr address, bool must_start_there);

  const Processor& processor_;
  DwarfFile dwarf_;
  std::optional<Diagnosis> problem_;  // why `ranges_` may lack some
  std::vector<Unit> units_;
  std::vector<Range> ranges_;
  std::int64_t ranges_left_;
  std::map<LinkAddr, Extent> functions_;  // by the start of each of their ranges
  ClassDefinitions definitions_;
  std::size_t searched_units_ = 0;
};

}  // namespace sdt
