#include "dwarf/lines.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>

#include "dwarf/dies.h"

namespace sdt {
namespace {

std::optional<SourceLine> line_in(Dwarf_Die unit, const char* path, int number) {
  if (path == nullptr || number <= 0) return std::nullopt;
  return SourceLine{full_path(unit, path), number};
}

}  // namespace

std::string full_path(Dwarf_Die unit, const char* path) {
  const std::string directory(text_attribute(unit, DW_AT_comp_dir));
  return path[0] != '/' && directory.starts_with('/') ? directory + "/" + path : path;
}

bool marks_statements(const std::vector<LineRow>& rows, Dwarf_Die unit) {
  return text_attribute(unit, DW_AT_producer).starts_with("GNU ") &&
         std::any_of(rows.begin(), rows.end(),
                     [](const LineRow& row) { return !row.is_statement; });
}

std::vector<LineRow> line_rows(Dwarf_Die unit) {
  Dwarf_Lines* table = nullptr;
  std::size_t count = 0;
  std::vector<LineRow> rows;
  if (dwarf_getsrclines(&unit, &table, &count) != 0) return rows;
  rows.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    Dwarf_Line* line = dwarf_onesrcline(table, i);
    LineRow row{.path = dwarf_linesrc(line, nullptr, nullptr)};
    Dwarf_Addr address = 0;
    bool is_end = false;
    dwarf_lineaddr(line, &address);
    dwarf_lineno(line, &row.number);
    dwarf_linecol(line, &row.column);
    dwarf_linebeginstatement(line, &row.is_statement);
    dwarf_lineprologueend(line, &row.ends_prologue);
    dwarf_lineendsequence(line, &is_end);
    row.address = LinkAddr{address};
    if (!is_end && row.path != nullptr) rows.push_back(row);
  }
  return rows;
}

int nearest_line_within(Dwarf_Die unit, const SourceLine& line,
                        const std::vector<std::pair<Dwarf_Addr, Dwarf_Addr>>& ranges) {
  Dwarf_Lines* table = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrclines(&unit, &table, &count) != 0) return 0;
  const auto address_of = [table](std::size_t index) {
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(table, index), &address);
    return address;
  };
  int nearest = 0;
  for (const auto& [start, end] : ranges) {
    std::size_t first = 0;
    for (std::size_t past = count; first < past;) {
      const std::size_t middle = first + (past - first) / 2;
      address_of(middle) < start ? first = middle + 1 : past = middle;
    }
    for (std::size_t i = first; i < count && address_of(i) < end; ++i) {
      Dwarf_Line* row = dwarf_onesrcline(table, i);
      bool is_statement = false;
      int number = 0;
      dwarf_linebeginstatement(row, &is_statement);
      dwarf_lineno(row, &number);
      const bool is_nearer =
          nearest == 0 || std::abs(number - line.number) < std::abs(nearest - line.number);
      if (!is_statement || !is_nearer || number == line.number) continue;
      const auto found = line_in(unit, dwarf_linesrc(row, nullptr, nullptr), number);
      if (found && found->path == line.path) nearest = number;
    }
  }
  return nearest;
}

std::optional<SourceLine> line_at(Dwarf_Die unit, LinkAddr address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, raw(address));
  int number = 0;
  if (row == nullptr || dwarf_lineno(row, &number) != 0) return std::nullopt;
  return line_in(unit, dwarf_linesrc(row, nullptr, nullptr), number);
}

// dwarf_decl_file() aborts in a split unit.
std::string_view declaring_path(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Word index = 0;
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_file, &attribute), &index) != 0 ||
      dwarf_cu_info(attribute.cu, nullptr, nullptr, &unit, nullptr, nullptr, nullptr, nullptr) !=
          0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  const char* path = dwarf_filesrc(files, index, nullptr, nullptr);
  return path != nullptr ? path : "";
}

std::optional<SourceLine> line_of_call(Dwarf_Die unit, Dwarf_Die inlined) {
  const auto file = number_attribute(inlined, DW_AT_call_file);
  Dwarf_Files* files = nullptr;
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return std::nullopt;
  return line_in(unit, dwarf_filesrc(files, *file, nullptr, nullptr),
                 static_cast<int>(number_attribute(inlined, DW_AT_call_line).value_or(0)));
}

}  // namespace sdt
