// A type of the traced program's source.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "site/argument.h"

namespace sdt {

class DataType;
using TypeRef = std::shared_ptr<const DataType>;

// By their values, as a hit has them.
using Enumerators = std::map<std::uint64_t, std::string>;

// Typedefs and qualifiers show only in its spelling. Whatever is virtual is read on demand.
class DataType {
 public:
  enum class Form : std::uint8_t { opaque, scalar, pointer, reference, array, record };

  struct Member {
    std::string name;  // empty for a base class, and for a nameless structure or union
    TypeRef type;
    std::optional<std::uint64_t> bit_offset;  // none for a virtual base
    std::uint8_t bit_size = 0;                // of a bit-field
  };

  virtual ~DataType() = default;

  [[nodiscard]] virtual std::string spelling() const = 0;  // "const struct request *"
  // None for a structure that is only declared.
  [[nodiscard]] virtual std::optional<std::uint64_t> size() const { return scalar.size; }
  // What it points at, or has as elements. Null for void.
  [[nodiscard]] virtual TypeRef target() const { return nullptr; }
  [[nodiscard]] virtual std::vector<Member> members() const { return {}; }
  [[nodiscard]] virtual TypeRef template_argument() const { return nullptr; }  // the first
  [[nodiscard]] virtual std::string enclosing_name() const { return {}; }      // of its namespace
  [[nodiscard]] virtual std::shared_ptr<const Enumerators> enumerators() const { return nullptr; }

  Form form = Form::opaque;
  std::string name;  // its own, without scopes: "char", "vector<int, std::allocator<int> >"
  Type scalar;       // how a number or a pointer is read; a string for what is text already
  Encoding encoding = Encoding::plain;
  std::uint64_t count = 0;  // of an array; 0 where it is not known
};

// Where there is no DWARF to ask.
TypeRef plain_type(Type type, std::shared_ptr<const Enumerators> enumerators = nullptr);
TypeRef char_type();
TypeRef opaque_type(std::string spelling);
TypeRef pointer_to(TypeRef target);

}  // namespace sdt
