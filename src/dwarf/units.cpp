#include "dwarf/units.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

namespace sdt {
namespace {

// A few bytes of DWARF can describe any number of these.
constexpr std::size_t kMostUnits = 1 << 20;
constexpr std::int64_t kMostRanges = 1 << 23;

Diagnosis damage() {
  return {.cause = fmt::format("it is damaged ({})", dwarf_errmsg(-1)),
          .remedy = "copy or build the file again"};
}

}  // namespace

Units::Units(const ElfFile& file)
    : processor_(processor_of(file.machine())),
      dwarf_(file),
      problem_(dwarf_.problem()),
      ranges_left_(kMostRanges),
      definitions_([this] { return next_unit(); }) {
  if (dwarf_.handle() != nullptr) read_units();
  std::stable_sort(ranges_.begin(), ranges_.end(),
                   [](const Range& a, const Range& b) { return a.start < b.start; });
}

Units::Unit* Units::unit_at(LinkAddr address) {
  const auto after = std::partition_point(ranges_.begin(), ranges_.end(),
                                          [&](const Range& r) { return r.start <= address; });
  return after == ranges_.begin() || address >= after[-1].end ? nullptr : &units_[after[-1].unit];
}

std::optional<Units::FoundFunction> Units::find_function(LinkAddr address, bool must_start_there) {
  if (dwarf_.problem()) throw Error(*dwarf_.problem());
  Unit* unit = unit_at(address);
  if (unit == nullptr) {
    if (problem_) throw Error(*problem_);
    return std::nullopt;
  }
  join(*unit);
  for (;;) {
    if (auto found = functions_.upper_bound(address); found != functions_.begin()) {
      const auto& [start, extent] = *--found;
      if (start == address || (!must_start_there && address < extent.end)) {
        return FoundFunction{unit, extent.function};
      }
    }
    if (unit->times_indexed == 2 || unit->is_skeleton) break;
    index_functions(*unit, unit->contents, unit->times_indexed++ > 0, 0);
  }
  if (unit->problem) throw Error(*unit->problem);
  return std::nullopt;
}

std::optional<Units::FoundFunction> Units::function_starting_at(LinkAddr start) {
  return find_function(start, true);
}

std::optional<Units::FoundFunction> Units::function_containing(LinkAddr address) {
  return find_function(address, false);
}

void Units::read_units() {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  std::uint8_t type = 0;
  int end = 0;
  for (std::size_t count = 0;
       (end = dwarf_get_units(dwarf_.handle(), unit, &unit, nullptr, &type, &die, nullptr)) == 0;) {
    if (++count > kMostUnits) {
      problem_ = {.cause = fmt::format("it has more than {} units", kMostUnits)};
      return;
    }
    if (die.addr == nullptr || dwarf_tag(&die) == DW_TAG_invalid) problem_ = damage();
    if (type != DW_UT_compile && type != DW_UT_skeleton && type != DW_UT_partial) continue;
    const std::size_t ranges_before = ranges_.size();
    for_each_code_range(die, problem_, [&](LinkAddr start, LinkAddr past) {
      if (start < past) ranges_.push_back({start, past, units_.size()});
    });
    units_.push_back({.die = die,
                      .is_skeleton = type == DW_UT_skeleton,
                      .has_code = ranges_.size() > ranges_before,
                      .contents = die});
  }
  if (end < 0 || unit == nullptr) problem_ = damage();
}

void Units::for_each_code_range(Dwarf_Die die, std::optional<Diagnosis>& problem,
                                const std::function<void(LinkAddr, LinkAddr)>& visit) {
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

Dwarf_Die Units::join(Unit& unit) {
  if (!unit.is_skeleton || unit.problem) return unit.contents;
  try {
    dwarf_cu_info(dwarf_.join_split_half(unit.die.cu), nullptr, nullptr, &unit.contents, nullptr,
                  nullptr, nullptr, nullptr);
    unit.is_skeleton = false;
  } catch (const Error& error) {
    unit.problem = error.diagnosis();
  }
  return unit.contents;
}

std::optional<Dwarf_Die> Units::next_unit() {
  if (searched_units_ == units_.size()) return std::nullopt;
  return join(units_[searched_units_++]);
}

// Nearly all functions are outside other functions and classes; lambdas are not.
void Units::index_functions(Unit& unit, Dwarf_Die scope, bool deeply, int depth) {
  if (depth > 64) return;
  Dwarf_Die die;
  int end = dwarf_child(&scope, &die);
  for (; end == 0; end = dwarf_siblingof(&die, &die)) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_subprogram) {
      for_each_code_range(die, unit.problem, [&](LinkAddr start, LinkAddr past) {
        functions_.emplace(start, Extent{past, die});
      });
    }
    if (deeply || tag == DW_TAG_namespace) index_functions(unit, die, deeply, depth + 1);
  }
  if (end < 0) unit.problem = damage();
}

}  // namespace sdt
