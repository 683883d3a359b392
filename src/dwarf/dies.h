// Reading the entries of DWARF. It shows libdw's types, so only modules that link libdw may use it.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string_view>
#include <vector>

#include "base/address.h"

namespace sdt {

// These read an attribute of `die`, or of the declaration that it completes.
std::optional<Dwarf_Die> referenced_die(Dwarf_Die die, unsigned attribute);
std::optional<Dwarf_Word> number_attribute(Dwarf_Die die, unsigned attribute);
bool flag_attribute(Dwarf_Die die, unsigned attribute);
std::string_view text_attribute(Dwarf_Die die, unsigned attribute);
std::string_view die_name(Dwarf_Die die);

// What an inlined or out-of-line copy of a function, or one of its variables, is a copy of.
Dwarf_Die abstract_origin(Dwarf_Die die);
// Where the code of a function or an inlined call is entered.
std::optional<LinkAddr> entry_address(Dwarf_Die code);
// Its symbol, or else its name.
std::string_view symbol_or_name(Dwarf_Die function);

// At most kMostChildren of them.
constexpr std::size_t kMostChildren = 1 << 16;
std::vector<Dwarf_Die> child_dies(Dwarf_Die die);

// The type of `typed` without its typedefs and qualifiers.
std::optional<Dwarf_Die> bare_type_of(Dwarf_Die typed);

bool is_record(Dwarf_Die type);  // a struct, class or union

}  // namespace sdt
