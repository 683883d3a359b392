#include "dwarf/debug_info.h"

#include <dwarf.h>
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "dwarf/debug_file.h"
#include "dwarf/dwarf_file.h"
#include "dwarf/lines.h"
#include "dwarf/prototypes.h"

namespace sdt {
namespace {

// A few bytes of DWARF can describe any number of these.
constexpr std::size_t kMostUnits = 1 << 20;
constexpr std::int64_t kMostRanges = 1 << 23;

}  // namespace

// The compilation units by address. Clang writes no .debug_aranges, so libdw's lookup will not do.
class DebugInfo::Units {
 public:
  struct Unit {
    Dwarf_Die die;
    bool is_skeleton = false;
    Dwarf_Die contents;  // the same, or its other half in a .dwo file
    std::optional<Diagnosis> problem;
    int times_indexed = 0;
  };

  explicit Units(const ElfFile& file)
      : dwarf_(file), problem_(dwarf_.problem()), definitions_([this] { return next_unit(); }) {
    if (dwarf_.handle() != nullptr) read_units();
    std::stable_sort(ranges_.begin(), ranges_.end(),
                     [](const Range& a, const Range& b) { return a.start < b.start; });
  }

  Unit* unit_at(LinkAddr address) {
    const auto after = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const Range& r) { return r.start <= address; });
    return after == ranges_.begin() || address >= after[-1].end ? nullptr : &units_[after[-1].unit];
  }

  // Throws an Error where the DWARF that may describe it cannot be read.
  std::optional<Prototype> prototype(LinkAddr start) {
    if (dwarf_.problem()) throw Error(*dwarf_.problem());
    Unit* unit = unit_at(start);
    if (unit == nullptr) {
      if (problem_) throw Error(*problem_);
      return std::nullopt;
    }
    join(*unit);
    while (!functions_.contains(start) && unit->times_indexed < 2 && !unit->is_skeleton) {
      index_functions(*unit, unit->contents, unit->times_indexed++ > 0, 0);
    }
    if (const auto found = functions_.find(start); found != functions_.end()) {
      return read_prototype(unit->contents, found->second, start, definitions_);
    }
    if (unit->problem) throw Error(*unit->problem);
    return std::nullopt;
  }

 private:
  struct Range {
    LinkAddr start;
    LinkAddr end;
    std::size_t unit;
  };

  static Diagnosis damage() {
    return {.cause = fmt::format("it is damaged ({})", dwarf_errmsg(-1)),
            .remedy = "copy or build the file again"};
  }

  void read_units() {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    std::uint8_t type = 0;
    int end = 0;
    for (std::size_t count = 0; (end = dwarf_get_units(dwarf_.handle(), unit, &unit, nullptr, &type,
                                                       &die, nullptr)) == 0;) {
      if (++count > kMostUnits) {
        problem_ = {.cause = fmt::format("it has more than {} units", kMostUnits)};
        return;
      }
      if (die.addr == nullptr || dwarf_tag(&die) == DW_TAG_invalid) problem_ = damage();
      if (type != DW_UT_compile && type != DW_UT_skeleton && type != DW_UT_partial) continue;
      for_each_code_range(die, problem_, [&](LinkAddr start, LinkAddr past) {
        if (start < past) ranges_.push_back({start, past, units_.size()});
      });
      units_.push_back({.die = die, .is_skeleton = type == DW_UT_skeleton, .contents = die});
    }
    if (end < 0 || unit == nullptr) problem_ = damage();
  }

  template <typename Visit>
  void for_each_code_range(Dwarf_Die die, std::optional<Diagnosis>& problem, const Visit& visit) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    ptrdiff_t at = 0;
    while ((at = dwarf_ranges(&die, at, &base, &start, &end)) > 0 && --ranges_left_ >= 0) {
      if (start != 0) visit(LinkAddr{start}, LinkAddr{end});  // 0: the linker dropped the code
    }
    if (at < 0) problem = damage();
    if (at > 0) problem = {.cause = fmt::format("it has more than {} ranges of code", kMostRanges)};
  }

  void join(Unit& unit) {
    if (!unit.is_skeleton || unit.problem) return;
    try {
      dwarf_cu_info(dwarf_.join_split_half(unit.die.cu), nullptr, nullptr, &unit.contents, nullptr,
                    nullptr, nullptr, nullptr);
      unit.is_skeleton = false;
    } catch (const Error& error) {
      unit.problem = error.diagnosis();
    }
  }

  std::optional<Dwarf_Die> next_unit() {
    if (searched_units_ == units_.size()) return std::nullopt;
    Unit& unit = units_[searched_units_++];
    join(unit);
    return unit.contents;
  }

  // Nearly all functions are outside other functions and classes; lambdas are not.
  void index_functions(Unit& unit, Dwarf_Die scope, bool deeply, int depth) {
    if (depth > 64) return;
    Dwarf_Die die;
    int end = dwarf_child(&scope, &die);
    for (; end == 0; end = dwarf_siblingof(&die, &die)) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram) {
        for_each_code_range(die, unit.problem,
                            [&](LinkAddr start, LinkAddr) { functions_.emplace(start, die); });
      }
      if (deeply || tag == DW_TAG_namespace) index_functions(unit, die, deeply, depth + 1);
    }
    if (end < 0) unit.problem = damage();
  }

  DwarfFile dwarf_;
  std::optional<Diagnosis> problem_;  // why `ranges_` may lack some
  std::vector<Unit> units_;
  std::vector<Range> ranges_;
  std::int64_t ranges_left_ = kMostRanges;
  std::unordered_map<LinkAddr, Dwarf_Die> functions_;
  ClassDefinitions definitions_;
  std::size_t searched_units_ = 0;
};

DebugInfo::DebugInfo(const ElfFile& file, const ElfFile* debug_file) : file_(file) {
  if (has_dwarf(file)) {
    units_ = std::make_unique<Units>(file);
  } else if (debug_file != nullptr && has_dwarf(*debug_file)) {
    units_ = std::make_unique<Units>(*debug_file);
  } else if (debug_file == nullptr) {
    if (const auto why = missing_debug_file(file)) warn_of_unread_dwarf(file, *why);
  }
}

DebugInfo::~DebugInfo() = default;

std::optional<Prototype> DebugInfo::prototype(LinkAddr start) const {
  try {
    return units_ ? units_->prototype(start) : std::nullopt;
  } catch (const Error& error) {
    warn_of_unread_dwarf(file_, error.diagnosis());
    return std::nullopt;
  }
}

std::optional<SourceLine> DebugInfo::line(LinkAddr address) const {
  Units::Unit* unit = units_ ? units_->unit_at(address) : nullptr;
  return unit != nullptr ? line_at(unit->die, address) : std::nullopt;
}

}  // namespace sdt
