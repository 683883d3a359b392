#include "dwarf/dies.h"

#include <dwarf.h>

namespace sdt {

std::optional<Dwarf_Die> referenced_die(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, attribute, &found), &target) == nullptr) {
    return std::nullopt;
  }
  return target;
}

std::optional<Dwarf_Word> number_attribute(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, attribute, &found), &number) != 0) {
    return std::nullopt;
  }
  return number;
}

bool flag_attribute(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  bool flag = false;
  return dwarf_formflag(dwarf_attr_integrate(&die, attribute, &found), &flag) == 0 && flag;
}

std::string_view text_attribute(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, attribute, &found));
  return text != nullptr ? text : "";
}

std::string_view die_name(Dwarf_Die die) { return text_attribute(die, DW_AT_name); }

std::vector<Dwarf_Die> child_dies(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&die, &child); end == 0 && children.size() < kMostChildren;
       end = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::optional<Dwarf_Die> bare_type_of(Dwarf_Die typed) {
  auto type = referenced_die(typed, DW_AT_type);
  if (!type || dwarf_peel_type(&*type, &*type) != 0) return std::nullopt;
  if (const auto in_type_unit = referenced_die(*type, DW_AT_signature)) return in_type_unit;
  return type;
}

bool is_record(Dwarf_Die type) {
  const int tag = dwarf_tag(&type);
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

}  // namespace sdt
