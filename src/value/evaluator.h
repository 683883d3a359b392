// An expression and what its names mean at a site -> its value there.
#pragma once

#include <optional>
#include <string>

#include "site/typed_value.h"
#include "value/expression.h"

namespace sdt {

// An expression has no value at some site. It may well have one at the next.
struct ValueFault {
  std::size_t column = 0;
  std::string cause;
  std::string remedy;
  std::string unknown_name;  // if that is all that is wrong
};

// What is to be done with a value, which may change what is taken for it.
enum class Wanted : std::uint8_t {
  reading,  // a string is its text
  pointer,  // a string is where it lies
};
Wanted wanted_of_operand(const Expression& parent, std::size_t index);

class Environment {
 public:
  virtual ~Environment() = default;

  // It is asked for each part of an expression, the whole first, since an argument may have been
  // written as `req.id`. It may throw a ValueFault.
  virtual std::optional<TypedValue> find(const Expression& part, Wanted wanted) = 0;
  // Those that come after all that find() knows: locals, globals and enumerators.
  virtual std::optional<TypedValue> find_in_source(const std::string& name) = 0;
  virtual TypeRef type(std::string_view name) = 0;
  // What the host needs to look up the name of an address.
  virtual Formula as_symbol(const Formula& address) = 0;
};

// Throws a ValueFault.
TypedValue evaluate(const Expression& expression, Environment& environment,
                    Wanted wanted = Wanted::reading);

// Where a text that ends at its NUL lies; any other value as it is.
Formula pointer_behind(const Formula& reading);

}  // namespace sdt
