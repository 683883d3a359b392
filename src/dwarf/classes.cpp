#include "dwarf/classes.h"

#include <dwarf.h>

#include <algorithm>

#include "dwarf/dies.h"

namespace sdt {
namespace {

constexpr std::int64_t kMostEntries = 1 << 28;

// How a method takes an object of its own class as its first argument.
struct OwnClassParameter {
  bool is_moved = false;
  bool is_certain = true;  // that it can be called with that object alone
};

std::optional<OwnClassParameter> own_class_parameter(Dwarf_Die method, Dwarf_Die record) {
  auto parameters = child_dies(method);
  std::erase_if(parameters, [](Dwarf_Die die) {
    return dwarf_tag(&die) != DW_TAG_formal_parameter || flag_attribute(die, DW_AT_artificial);
  });
  auto reference = parameters.empty() ? std::nullopt : bare_type_of(parameters[0]);
  const int tag = reference ? dwarf_tag(&*reference) : 0;
  if (tag != DW_TAG_reference_type && tag != DW_TAG_rvalue_reference_type) return std::nullopt;
  const auto source = bare_type_of(*reference);
  if (!source || die_name(*source) != die_name(record)) return std::nullopt;
  return OwnClassParameter{.is_moved = tag == DW_TAG_rvalue_reference_type,
                           .is_certain = parameters.size() == 1 && source->addr == record.addr};
}

bool is_written(Dwarf_Die method) {
  return !flag_attribute(method, DW_AT_artificial) && !flag_attribute(method, DW_AT_deleted) &&
         number_attribute(method, DW_AT_defaulted) != DW_DEFAULTED_in_class;
}

}  // namespace

Copying own_copying(Dwarf_Die record) {
  // An instance of a template constructor has its arguments in its name, and never copies.
  const std::string_view constructor = die_name(record).substr(0, die_name(record).find('<'));
  bool is_doubtful = false;
  bool lacks_implicit_copy = false;
  bool has_constructor = false;
  for (Dwarf_Die child : child_dies(record)) {
    if (number_attribute(child, DW_AT_virtuality).value_or(0) != 0) return Copying::by_code;
    if (dwarf_tag(&child) != DW_TAG_subprogram) continue;
    const std::string_view name = die_name(child);
    if (name.starts_with('~') && is_written(child)) return Copying::by_code;
    if (name != constructor && name != "operator=") continue;
    const auto source = own_class_parameter(child, record);
    if (!source) continue;
    if (!source->is_certain) {
      is_doubtful = true;
    } else if (name != constructor) {
      lacks_implicit_copy |= source->is_moved && !flag_attribute(child, DW_AT_artificial);
    } else if (is_written(child)) {
      return Copying::by_code;
    } else {
      (flag_attribute(child, DW_AT_deleted) ? lacks_implicit_copy : has_constructor) = true;
    }
  }
  if (lacks_implicit_copy && !has_constructor) return Copying::impossible;
  return is_doubtful ? Copying::doubtful : Copying::trivial;
}

std::optional<Dwarf_Die> ClassDefinitions::find(Dwarf_Die declaration, bool is_asked_for) {
  if (Dwarf_Die unit; dwarf_diecu(&declaration, &unit, nullptr, nullptr) != nullptr) add_unit(unit);
  const auto declared = declarations_.find(declaration.addr);
  if (declared == declarations_.end()) return std::nullopt;
  const NameHash name = declared->second;
  while (!definitions_.contains(name)) {
    const auto unit = entries_left_ > 0 || is_asked_for ? next_unit_() : std::nullopt;
    if (!unit) return std::nullopt;
    add_unit(*unit);
  }
  return definitions_.at(name);
}

void ClassDefinitions::add_unit(Dwarf_Die unit) {
  if (units_.insert(unit.addr).second) add_scope(unit, 0, 0);
}

void ClassDefinitions::add_scope(Dwarf_Die scope, NameHash scope_name, int depth) {
  Dwarf_Die die;
  for (int end = dwarf_child(&scope, &die); end == 0 && --entries_left_ > -kMostEntries;
       end = dwarf_siblingof(&die, &die)) {
    if (!is_record(die) && dwarf_tag(&die) != DW_TAG_namespace) continue;
    const std::string_view own_name = die_name(die);
    if (own_name.empty()) continue;  // what it holds belongs to this unit alone
    const NameHash name = scope_name * 31 + std::hash<std::string_view>()(own_name);
    if (dwarf_hasattr(&die, DW_AT_declaration) != 0) {
      declarations_.emplace(die.addr, name);
    } else if (is_record(die) && dwarf_hasattr(&die, DW_AT_specification) == 0) {
      definitions_.emplace(name, die);
    }
    if (depth < 16) add_scope(die, name, depth + 1);
  }
}

}  // namespace sdt
