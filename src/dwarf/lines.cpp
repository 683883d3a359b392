#include "dwarf/lines.h"

#include <dwarf.h>

#include "dwarf/dies.h"

namespace sdt {
namespace {

std::optional<SourceLine> line_in(Dwarf_Die unit, const char* path, int number) {
  if (path == nullptr || number <= 0) return std::nullopt;
  const std::string directory(text_attribute(unit, DW_AT_comp_dir));
  return SourceLine{path[0] != '/' && directory.starts_with('/') ? directory + "/" + path : path,
                    number};
}

}  // namespace

std::optional<SourceLine> line_at(Dwarf_Die unit, LinkAddr address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, raw(address));
  int number = 0;
  if (row == nullptr || dwarf_lineno(row, &number) != 0) return std::nullopt;
  return line_in(unit, dwarf_linesrc(row, nullptr, nullptr), number);
}

std::optional<SourceLine> line_of_call(Dwarf_Die unit, Dwarf_Die inlined) {
  const auto file = number_attribute(inlined, DW_AT_call_file);
  Dwarf_Files* files = nullptr;
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return std::nullopt;
  return line_in(unit, dwarf_filesrc(files, *file, nullptr, nullptr),
                 static_cast<int>(number_attribute(inlined, DW_AT_call_line).value_or(0)));
}

}  // namespace sdt
