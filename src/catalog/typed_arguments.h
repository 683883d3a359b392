// Between arguments and the typed values that expressions take apart.
#pragma once

#include <optional>

#include "catalog/call_layout.h"
#include "site/site.h"
#include "site/typed_value.h"

namespace sdt {

// None for what has no one reading. As a parameter of an entry, a reference is its address.
std::optional<Argument> as_argument(const Variable& variable, bool is_of_entry);

// Gives the argument its source and, if it has no location yet, the one that this has.
void set_source(TypedValue value, Argument& argument);

// Of a parameter or result whose place is known. `frame_offset` is as in InFunction.
TypedValue passed_value(const Processor& processor, const TypeRef& type, const CallPlace& place,
                        std::int32_t frame_offset, bool has_next_register);

// For the parameters of an entry that no convention places: the pieces of a structure, and Rust's.
void place_by_dwarf(const Program& program, const CallFacts& facts, Site& site);

}  // namespace sdt
