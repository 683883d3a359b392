// The types of C++'s, Rust's and Go's libraries, known by the names that DWARF gives their members.
#pragma once

#include <optional>

#include "site/typed_value.h"

namespace sdt {

// A string, a view, a vector or a slice.
struct Sequence {
  Formula start;
  Formula count;
  TypeRef element;
  bool is_text = false;
};

std::optional<Sequence> as_sequence(const TypedValue& value);

// What a reference, a smart pointer, an optional or an atomic stands for; else the value itself.
TypedValue unwrapped(TypedValue value, const std::string& written);

// Whether it may be one of the texts. It reads no members, so it is cheap for any type.
bool is_named_as_text(const DataType& type);

}  // namespace sdt
