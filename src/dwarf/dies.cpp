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

Dwarf_Die abstract_origin(Dwarf_Die die) {
  for (int depth = 0; depth < 8 && dwarf_hasattr(&die, DW_AT_abstract_origin) != 0; ++depth) {
    die = referenced_die(die, DW_AT_abstract_origin).value_or(die);
  }
  return die;
}

std::optional<LinkAddr> entry_address(Dwarf_Die code) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  const bool has_one =
      dwarf_entrypc(&code, &start) == 0 || dwarf_ranges(&code, 0, &base, &start, &end) > 0;
  return has_one && start != 0 ? std::optional(LinkAddr{start}) : std::nullopt;
}

std::string_view symbol_or_name(Dwarf_Die function) {
  for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    if (const auto symbol = text_attribute(function, attribute); !symbol.empty()) return symbol;
  }
  return die_name(function);
}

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
