#include "dwarf/line_code.h"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include "dwarf/dies.h"
#include "dwarf/lines.h"
#include "dwarf/scopes.h"

namespace sdt {
namespace {

bool names_source(std::string_view wanted, Dwarf_Die unit, const char* path) {
  if (base_name(path) != base_name(wanted)) return false;
  const auto tidy = [](const std::string& text) {
    return std::filesystem::path(text).lexically_normal().string();
  };
  const std::string whole = tidy("/" + full_path(unit, path));
  return wanted.starts_with('/') ? whole == tidy(std::string(wanted))
                                 : whole.ends_with("/" + tidy(std::string(wanted)));
}

bool has_parameter_in_frame(Dwarf_Die function) {
  for (Dwarf_Die child : child_dies(function)) {
    Dwarf_Attribute location;
    Dwarf_Op* steps = nullptr;
    std::size_t length = 0;
    if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
        dwarf_getlocation(dwarf_attr(&child, DW_AT_location, &location), &steps, &length) == 0 &&
        length > 0 &&
        (steps->atom == DW_OP_fbreg ||
         (steps->atom >= DW_OP_breg0 && steps->atom <= DW_OP_breg31))) {
      return true;
    }
  }
  return false;
}

class LineSearch {
 public:
  LineSearch(const ElfFile& file, Units& units, std::string_view path, int number)
      : file_(file), units_(units), path_(path), number_(number) {}

  void add(Units::Unit& unit) {
    unit_ = &unit;
    is_named_.clear();
    rows_ = line_rows(unit.die);
    std::map<const void*, std::vector<Start>> starts;  // by the function, or the inlined call of it
    for (const LineRow& row : rows_) {
      if (!is_in_file(row.path)) continue;
      code.has_file = true;
      if (!row.is_statement || row.number < number_ || units_.unit_at(row.address) != &unit)
        continue;
      if (row.number > number_) {
        if (code.next_line == 0 || row.number < code.next_line) code.next_line = row.number;
      } else if (Start start = start_at(row); !start.scopes.dies.empty()) {
        starts[function_of(start.scopes).addr].push_back(std::move(start));
      }
    }
    const bool is_exact = !starts.empty() && marks_statements(rows_, unit.contents);
    for (auto& [function, own] : starts) add_instance(std::move(own), is_exact);
  }

  LineCode code;

 private:
  struct Start {
    const LineRow* row;
    LinkAddr address;
    Scopes scopes;
  };

  bool is_in_file(const char* path) {
    const auto [known, is_new] = is_named_.try_emplace(path);
    if (is_new) known->second = path != nullptr && names_source(path_, unit_->die, path);
    return known->second;
  }

  static Dwarf_Die function_of(const Scopes& scopes) {
    return *std::find_if(scopes.dies.rbegin(), scopes.dies.rend(), is_function_scope);
  }

  // An inlined call may begin at the very address of its caller's line. The line belongs to the
  // last function that begins before it.
  [[nodiscard]] Scopes scopes_of_line(LinkAddr address) const {
    Scopes scopes = scopes_at(units_, address);
    std::size_t end = scopes.dies.size();
    std::size_t best_end = end;
    Dwarf_Word best_line = 0;
    for (std::size_t i = scopes.dies.size(); i-- > 0;) {
      if (!is_function_scope(scopes.dies[i])) continue;
      const Dwarf_Word line = number_attribute(scopes.dies[i], DW_AT_decl_line).value_or(0);
      const std::string_view file = base_name(declaring_path(scopes.dies[i]));
      if ((file.empty() || file == base_name(path_)) && line <= static_cast<Dwarf_Word>(number_) &&
          line > best_line) {
        best_line = line;
        best_end = end;
      }
      end = i;
    }
    scopes.dies.resize(best_end);
    return scopes;
  }

  // Parameters that live in the frame are there only after the prologue.
  [[nodiscard]] Start start_at(const LineRow& row) const {
    Start start{&row, row.address, scopes_of_line(row.address)};
    if (start.scopes.dies.empty()) return start;
    Dwarf_Die function = start.scopes.dies.front();
    if (entry_address(function) != row.address || !has_parameter_in_frame(function)) return start;
    std::optional<LinkAddr> body;
    for (const LineRow& later : std::span(&row, rows_.data() + rows_.size())) {
      if (dwarf_haspc(&function, raw(later.address)) <= 0) break;
      if (later.ends_prologue || (!body && later.address > row.address)) body = later.address;
      if (later.ends_prologue) break;
    }
    start.address = body.value_or(row.address);
    start.scopes = scopes_of_line(start.address);
    return start;
  }

  [[nodiscard]] bool is_other_line(const LineRow& row, Dwarf_Word first_line) {
    return row.is_statement && row.number != number_ &&
           static_cast<Dwarf_Word>(row.number) >= first_line && is_in_file(row.path);
  }

  void add_instance(std::vector<Start> starts, bool is_exact) {
    LineInstance& instance = code.instances.emplace_back();
    Dwarf_Die outermost = starts.front().scopes.dies.front();
    const Dwarf_Word first_line =
        number_attribute(function_of(starts.front().scopes), DW_AT_decl_line).value_or(0);
    // Later statements of the line, such as the test of a `for`, do not begin it again.
    int column = INT32_MAX;
    for (const Start& start : starts) column = std::min(column, start.row->column);
    const auto returns = std::count_if(starts.begin(), starts.end(), [&](const Start& start) {
      return is_same_place(*start.row, *starts.front().row);
    });
    for (Start& start : starts) {
      if (is_exact && start.row->column != column) continue;
      bool follows = false;
      for (const LineRow* row = start.row;
           row != rows_.data() && (--row)->address == start.address;) {
        follows |= is_exact && is_other_line(*row, first_line);
      }
      instance.rows.push_back(
          {make_source_point(file_, units_, std::move(start.scopes), start.address, number_),
           follows});
      instance.rows.back().point.may_have_copies = !is_exact && returns >= kReturnsOfUnrolledCode;
    }
    if (!is_exact || instance.rows.size() < 2) return;
    for (const LineRow& row : rows_) {
      if (is_other_line(row, first_line) && dwarf_haspc(&outermost, raw(row.address)) > 0) {
        instance.other_lines.push_back(row.address);
      }
    }
  }

  const ElfFile& file_;
  Units& units_;
  std::string_view path_;
  int number_;
  // Of the unit that is being added.
  Units::Unit* unit_ = nullptr;
  std::vector<LineRow> rows_;
  std::map<const char*, bool> is_named_;
};

}  // namespace

// Reading a table of lines is slow, so the units of that very file come first, and mostly suffice.
LineCode find_line_code(const ElfFile& file, Units& units, std::string_view path, int number) {
  LineSearch search(file, units, path, number);
  for (const bool wants_own : {true, false}) {
    for (Units::Unit& unit : units.all()) {
      if (!unit.has_code) continue;
      const std::string name(die_name(units.join(unit)));
      if ((!name.empty() && names_source(path, unit.die, name.c_str())) == wants_own)
        search.add(unit);
    }
    if (search.code.has_file) break;
  }
  return std::move(search.code);
}

}  // namespace sdt
