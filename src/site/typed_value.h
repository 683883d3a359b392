// A value of the traced program: its type, and where each part of it lies at a site.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "site/data_type.h"
#include "site/formula.h"

namespace sdt {

// Some bytes of a value. Those that no piece covers are optimised out.
struct ValuePiece {
  static constexpr std::uint64_t kToTheEnd = std::uint64_t{1} << 62;

  Formula formula;          // the bytes themselves, eight at most,
  bool is_address = false;  // or where they are
  std::uint64_t offset = 0;
  std::uint64_t size = kToTheEnd;
};

struct TypedValue {
  TypeRef type;
  std::vector<ValuePiece> pieces;
  std::string pointer;         // as the user wrote the one that leads to it, for when that is bad
  std::uint8_t first_bit = 0;  // of a bit-field
  std::uint8_t bit_size = 0;
};

TypedValue computed_value(TypeRef type, const Formula& formula);
TypedValue value_in_memory(TypeRef type, const Formula& address, std::string pointer = {});

TypedValue part_of(const TypedValue& whole, const DataType::Member& member);
// Unavailable where it is in registers.
Formula address_of(const TypedValue& value);
// Of a number or a pointer.
Formula read_scalar(const TypedValue& value);

struct Variable {
  std::string name;
  TypedValue value;
  bool is_parameter = false;
  bool is_declared_later = false;  // so it may hold anything yet
};

// What the source names around one site.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  // Parameters first, and none that an inner one hides.
  [[nodiscard]] virtual const std::vector<Variable>& locals() const = 0;
  // A variable or else an enumerator. A name may have scopes, as `shop::limit`.
  [[nodiscard]] virtual std::optional<TypedValue> global(std::string_view name) const = 0;
  // Null if there is none.
  [[nodiscard]] virtual TypeRef type(std::string_view name) const = 0;
};

}  // namespace sdt
