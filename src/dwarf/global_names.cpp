#include "dwarf/global_names.h"

#include <dwarf.h>

#include <set>
#include <string>
#include <utility>

#include "dwarf/dies.h"

namespace sdt {
namespace {

class NameSearch {
 public:
  explicit NameSearch(std::string_view wanted)
      : wanted_("::" + std::string(wanted)), last_(wanted_.substr(wanted_.rfind("::") + 2)) {}

  void add_unit(Dwarf_Die unit) {
    if (!units_.insert(unit.addr).second) return;
    add_scope(unit, "", 0);
    for (const Dwarf_Die& die : std::exchange(early_definitions_, {})) add_variable(die, "", -1);
  }

  NamedDies found;

 private:
  void offer(std::optional<Dwarf_Die> NamedDies::*kind, Dwarf_Die die, int depth, int& best) {
    if (depth >= best) return;
    best = depth;
    found.*kind = die;
  }

  [[nodiscard]] bool is_wanted(const std::string& path, std::string_view name) const {
    return name == last_ && (path + "::" + last_).ends_with(wanted_);
  }

  // A definition may stand outside the scope of its declaration, and with Clang come before that.
  void add_variable(Dwarf_Die die, const std::string& path, int depth) {
    if (die_name(die) != last_) return;
    const auto declaration = referenced_die(abstract_origin(die), DW_AT_specification);
    const auto declared = declarations_.find(declaration.value_or(abstract_origin(die)).addr);
    if (declared != declarations_.end()) {
      depth = declared->second;
    } else if (declaration || !is_wanted(path, last_)) {
      if (declaration && depth >= 0) early_definitions_.push_back(die);
      return;
    }
    declarations_.emplace(die.addr, depth);
    if (dwarf_hasattr(&die, DW_AT_location) != 0 ||
        dwarf_hasattr_integrate(&die, DW_AT_const_value) != 0) {
      offer(&NamedDies::variable, die, depth, variable_depth_);
    } else if (dwarf_hasattr(&die, DW_AT_declaration) == 0) {
      offer(&NamedDies::unplaced_variable, die, depth, unplaced_depth_);
    }
  }

  void add_enumeration(Dwarf_Die die, const std::string& path, int depth) {
    const std::string inner = path + "::" + std::string(die_name(die));
    for (const Dwarf_Die& child : child_dies(die)) {
      if (is_wanted(path, die_name(child)) || is_wanted(inner, die_name(child))) {
        offer(&NamedDies::enumeration, die, depth, enumerator_depth_);
      }
    }
  }

  void add_scope(Dwarf_Die scope, const std::string& path, int depth) {
    Dwarf_Die die;
    for (int end = dwarf_child(&scope, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram || tag == DW_TAG_pointer_type) continue;
      if (tag == DW_TAG_variable ||
          (tag == DW_TAG_member && flag_attribute(die, DW_AT_declaration))) {
        add_variable(die, path, depth);
      } else if (tag == DW_TAG_imported_unit && units_.size() < 1 << 20 && imports_ < 16) {
        ++imports_;
        if (const auto unit = referenced_die(die, DW_AT_import)) add_unit(*unit);
        --imports_;
      }
      const bool is_scope = is_record(die) || tag == DW_TAG_namespace;
      const bool is_type = is_record(die) || tag == DW_TAG_typedef || tag == DW_TAG_base_type ||
                           tag == DW_TAG_enumeration_type;
      if (!is_scope && !is_type) continue;
      const std::string_view name = die_name(die);
      if (is_type && is_wanted(path, name) && dwarf_hasattr(&die, DW_AT_declaration) == 0) {
        offer(&NamedDies::type, die, depth, type_depth_);
      }
      if (tag == DW_TAG_enumeration_type) add_enumeration(die, path, depth);
      // The standard library is most of a C++ unit, and its insides are meant only by their scope.
      if (is_scope && depth < 16 && (name != "std" || wanted_.starts_with("::std::"))) {
        add_scope(die, name.empty() ? path : path + "::" + std::string(name), depth + 1);
      }
    }
  }

  std::string wanted_;
  std::string last_;
  std::set<const void*> units_;
  int imports_ = 0;
  std::map<const void*, int> declarations_;  // with their depths
  std::vector<Dwarf_Die> early_definitions_;
  int variable_depth_ = INT32_MAX;
  int unplaced_depth_ = INT32_MAX;
  int type_depth_ = INT32_MAX;
  int enumerator_depth_ = INT32_MAX;
};

}  // namespace

NamedDies find_in_unit(Dwarf_Die unit, std::string_view name) {
  NameSearch search(name);
  search.add_unit(unit);
  return search.found;
}

const NamedDies& find_in_file(Units& units, std::string_view name) {
  if (const auto known = units.searched_names.find(name); known != units.searched_names.end()) {
    return known->second;
  }
  NameSearch search(name);
  for (Units::Unit& unit : units.all()) {
    search.add_unit(units.join(unit));
    auto variable = search.found.variable;
    if (variable && flag_attribute(*variable, DW_AT_external)) break;
  }
  return units.searched_names[std::string(name)] = search.found;
}

}  // namespace sdt
