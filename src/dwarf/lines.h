// Source lines of one unit. It shows libdw's types, so only modules that link libdw may use it.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/address.h"
#include "dwarf/source_line.h"

namespace sdt {

std::optional<SourceLine> line_at(Dwarf_Die unit, LinkAddr address);
// The line of the same file that is nearest to `line` and begins in one of `ranges`; 0 for none.
int nearest_line_within(Dwarf_Die unit, const SourceLine& line,
                        const std::vector<std::pair<Dwarf_Addr, Dwarf_Addr>>& ranges);

// A row of a unit's table of lines.
struct LineRow {
  LinkAddr address{};
  const char* path = nullptr;  // the same pointer for all rows of one file
  int number = 0;
  int column = 0;
  bool is_statement = false;
  bool ends_prologue = false;
};
// By address.
std::vector<LineRow> line_rows(Dwarf_Die unit);
// Optimising, GCC marks where each statement begins, in every copy of it, and nothing else.
bool marks_statements(const std::vector<LineRow>& rows, Dwarf_Die unit);
// Others come back to one place in the source so often mostly where they have unrolled a loop.
constexpr int kReturnsOfUnrolledCode = 3;
inline bool is_same_place(const LineRow& a, const LineRow& b) {
  return a.path == b.path && a.number == b.number && a.column == b.column;
}
// As the compiler was given it, or from the root.
std::string full_path(Dwarf_Die unit, const char* path);

// Where a function or a variable is declared; empty if that is not known.
std::string_view declaring_path(Dwarf_Die die);
// Where the call stood that was inlined.
std::optional<SourceLine> line_of_call(Dwarf_Die unit, Dwarf_Die inlined);

}  // namespace sdt
