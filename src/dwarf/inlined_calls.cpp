#include "dwarf/inlined_calls.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <unordered_map>

#include "dwarf/dies.h"
#include "dwarf/lines.h"
#include "dwarf/scopes.h"

namespace sdt {
namespace {

// GCC gives no symbol to a C++ function that only its own unit can call.
std::string name_with_scopes(Dwarf_Die function) {
  function = referenced_die(function, DW_AT_specification).value_or(function);
  Dwarf_Die* scopes = nullptr;
  const int depth = dwarf_getscopes_die(&function, &scopes);
  const std::unique_ptr<Dwarf_Die, void (*)(void*)> owner(depth > 0 ? scopes : nullptr, std::free);
  std::string name(die_name(function));
  for (int i = 1; i + 1 < depth; ++i) {
    if (!die_name(scopes[i]).empty()) name.insert(0, "::").insert(0, die_name(scopes[i]));
  }
  return name;
}

// GCC splits a function, and may then inline the second half back. That continues the call.
bool continues_call(Dwarf_Die inlined) {
  return number_attribute(inlined, DW_AT_call_line) == number_attribute(inlined, DW_AT_decl_line) &&
         number_attribute(inlined, DW_AT_call_column) ==
             number_attribute(inlined, DW_AT_decl_column) &&
         dwarf_hasattr(&inlined, DW_AT_call_column) != 0;
}

// Otherwise it comes from a header, or the linker has had all units before it.
bool is_called_inline_only_by(Dwarf_Die function, Dwarf_Die unit) {
  const std::string_view path = declaring_path(function);
  const int language = dwarf_srclang(&unit);
  Dwarf_Die origin = abstract_origin(function);
  Dwarf_Die origins_unit;
  dwarf_diecu(&origin, &origins_unit, nullptr, nullptr);
  return language == DW_LANG_Mips_Assembler ||
         (!path.empty() && language != DW_LANG_Go && language != DW_LANG_Rust &&
          !path.ends_with(".h") && !path.ends_with(".hpp") &&
          (origins_unit.addr == unit.addr || dwarf_tag(&origins_unit) == DW_TAG_partial_unit) &&
          die_name(unit) != "<artificial>");
}

bool begins_with_nop(Bytes code) {
  const std::string_view text = as_text(code).substr(0, 15);
  const std::string_view opcode =
      text.substr(std::min(text.find_first_not_of("\x66\x2e"), text.size()));
  return opcode.starts_with("\x0f\x1f") || opcode.starts_with('\x90');
}

std::vector<std::pair<LinkAddr, LinkAddr>> code_ranges(Dwarf_Die code) {
  std::vector<std::pair<LinkAddr, LinkAddr>> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0;
       ranges.size() < kMostChildren && (at = dwarf_ranges(&code, at, &base, &start, &end)) > 0;) {
    ranges.emplace_back(LinkAddr{start}, LinkAddr{end});
  }
  return ranges;
}

class CallSearch {
 public:
  CallSearch(const ElfFile& file, Units& units,
             const std::function<bool(std::string_view)>& is_wanted)
      : file_(file), units_(units), is_wanted_(is_wanted) {}

  void add(Units::Unit& unit) {
    scopes_ = {&unit};
    rows_.reset();
    add_children(units_.join(unit), 0);
  }

  std::vector<SourcePoint> calls;

 private:
  // One call in the source, in one function.
  struct Instance {
    Scopes scopes;
    LinkAddr entry;

    [[nodiscard]] Dwarf_Die die() const { return scopes.dies.back(); }
    // How far on from `address` its code goes on; 0 inside it.
    [[nodiscard]] std::uint64_t distance_from(LinkAddr address) const {
      std::uint64_t least = UINT64_MAX;
      for (const auto& [start, end] : code_ranges(die())) {
        if (address < end) least = std::min(least, std::max(start, address) - address);
      }
      return least;
    }
  };

  SourcePoint& add_call(const Instance& instance, LinkAddr address) {
    SourcePoint& call =
        calls.emplace_back(make_source_point(file_, units_, instance.scopes, address, 1));
    call.function = wanted_name(instance.die());
    return call;
  }

  [[nodiscard]] std::vector<const LineRow*> statements_in(Dwarf_Die code) const {
    std::vector<const LineRow*> found;
    for (const auto& [start, end] : code_ranges(code)) {
      auto row =
          std::partition_point(rows_->begin(), rows_->end(),
                               [from = start](const LineRow& each) { return each.address < from; });
      for (; row != rows_->end() && row->address < end; ++row) {
        if (row->is_statement) found.push_back(&*row);
      }
    }
    return found;
  }

  void add_instances(Dwarf_Die function) {
    if (!rows_) {
      rows_ = line_rows(scopes_.unit->die);
      is_exact_ = marks_statements(*rows_, scopes_.unit->contents);
    }
    for (const Instance& instance : instances_) {
      if (!continues_call(instance.die())) add_first_call(instance);
    }
    if (is_exact_) add_copies(function);
  }

  // Clang's range may begin with the padding before a loop, which has the line before it.
  void add_first_call(const Instance& instance) {
    const auto rows = is_exact_ ? std::vector<const LineRow*>{} : statements_in(instance.die());
    if (rows.empty()) return void(add_call(instance, instance.entry));
    const auto is_like_first = [&](const LineRow* row) { return is_same_place(*row, *rows[0]); };
    const bool is_padded =
        rows[0]->address - instance.entry < 32 && begins_with_nop(file_.bytes_from(instance.entry));
    add_call(instance, is_padded ? rows[0]->address : instance.entry).may_have_copies =
        std::count_if(rows.begin(), rows.end(), is_like_first) >= kReturnsOfUnrolledCode;
  }

  // An instance has one entry, however often its code was copied. But each copy begins with a row
  // for the function's declaration, as the entry does.
  void add_copies(Dwarf_Die function) {
    const std::vector<const LineRow*> rows = statements_in(function);
    std::map<std::tuple<const char*, int, int>, std::vector<const Instance*>> by_declaration;
    std::set<const LineRow*> entries;
    for (const Instance& instance : instances_) {
      const auto own = std::find_if(rows.begin(), rows.end(), [&](const LineRow* row) {
        return row->address == instance.entry && !entries.contains(row) &&
               row->number == number_attribute(instance.die(), DW_AT_decl_line) &&
               row->column == number_attribute(instance.die(), DW_AT_decl_column);
      });
      if (own == rows.end()) continue;
      entries.insert(*own);
      by_declaration[{(*own)->path, (*own)->number, (*own)->column}].push_back(&instance);
    }
    for (const LineRow* row : rows) {
      const auto candidates = by_declaration.find({row->path, row->number, row->column});
      if (candidates == by_declaration.end() || entries.contains(row) ||
          row->address == entry_address(function)) {
        continue;
      }
      const Instance& owner = **std::min_element(
          candidates->second.rbegin(), candidates->second.rend(), [&](auto* a, auto* b) {
            return a->distance_from(row->address) < b->distance_from(row->address);
          });
      // Instances of one template share a declaration, and only some may be wanted.
      const bool is_own = owner.distance_from(row->address) == 0 ||
                          wanted_name(owner.die()) == die_name(owner.die());
      if (is_own && !continues_call(owner.die())) add_call(owner, row->address);
    }
  }

  // Empty unless it is wanted.
  const std::string& wanted_name(Dwarf_Die inlined) {
    const Dwarf_Die origin = abstract_origin(inlined);
    const auto [known, is_new] = names_.try_emplace(origin.addr);
    if (!is_new) return known->second;
    std::string name(symbol_or_name(origin));
    if (name == die_name(origin) && is_cpp_) name = name_with_scopes(origin);
    if (is_wanted_(name)) known->second = std::move(name);
    return known->second;
  }

  void add_children(Dwarf_Die parent, int depth) {
    if (depth == 0) is_cpp_ = text_attribute(parent, DW_AT_producer).starts_with("GNU C++");
    Dwarf_Die die;
    for (int end = dwarf_child(&parent, &die); end == 0 && depth < 256;
         end = dwarf_siblingof(&die, &die)) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_namespace || (is_record(die) && !scopes_.dies.empty()))
        add_children(die, depth + 1);
      if (tag != DW_TAG_subprogram && tag != DW_TAG_lexical_block &&
          tag != DW_TAG_inlined_subroutine)
        continue;
      const auto entry = entry_address(die);
      if (tag == DW_TAG_subprogram) {
        const std::vector<Dwarf_Die> outer = std::exchange(scopes_.dies, {die});
        std::vector<Instance> of_outer = std::exchange(instances_, {});
        if (entry) add_children(die, depth + 1);
        if (!instances_.empty()) add_instances(die);
        instances_ = std::move(of_outer);
        scopes_.dies = outer;
        continue;
      }
      if (scopes_.dies.empty()) continue;
      scopes_.dies.push_back(die);
      if (tag == DW_TAG_inlined_subroutine && entry && !wanted_name(die).empty())
        instances_.push_back({scopes_, *entry});
      add_children(die, depth + 1);
      scopes_.dies.pop_back();
    }
  }

  const ElfFile& file_;
  Units& units_;
  const std::function<bool(std::string_view)>& is_wanted_;
  Scopes scopes_;
  bool is_cpp_ = false;
  std::optional<std::vector<LineRow>> rows_;  // of the unit, once they are needed
  bool is_exact_ = false;
  std::vector<Instance> instances_;                     // in the function at hand
  std::unordered_map<const void*, std::string> names_;  // by the abstract function
};

}  // namespace

std::vector<SourcePoint> find_inlined_calls(const ElfFile& file, Units& units,
                                            const std::function<bool(std::string_view)>& is_wanted,
                                            const std::vector<LinkAddr>& known) {
  std::set<Units::Unit*> homes;
  bool may_be_anywhere = known.empty();
  for (const LinkAddr start : known) {
    const auto function = units.function_starting_at(start);
    if (!function) continue;
    may_be_anywhere |= !is_called_inline_only_by(function->die, function->unit->contents);
    if (abstract_origin(function->die).addr != function->die.addr) homes.insert(function->unit);
  }
  CallSearch search(file, units, is_wanted);
  for (Units::Unit& unit : units.all()) {
    if (unit.has_code && (may_be_anywhere || homes.contains(&unit))) search.add(unit);
  }
  return std::move(search.calls);
}

}  // namespace sdt
