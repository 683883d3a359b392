// A function's parameters and result, in the terms of calling conventions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "site/data_type.h"

namespace sdt {

// One way in which a processor's usual convention passes a value.
struct Passing {
  enum class Way : std::uint8_t {
    registers,  // or the stack, once too few of them are left
    memory,     // on the stack; as a result, through a hidden first argument
    x87,        // on the stack; as a result, in the floating-point unit
    reference,  // its address is passed, as for a class that is not trivial to copy
  };
  Way way = Way::registers;
  std::uint8_t integers = 0;
  std::uint8_t vectors = 0;
  bool starts_in_vector = false;
  bool operator==(const Passing&) const = default;
};

struct PassedType {
  enum class Form : std::uint8_t { unknown, scalar, aggregate };
  Form form = Form::unknown;
  // Several where DWARF leaves out what decides; none where the type's layout is not known.
  std::vector<Passing> passings;
  std::uint64_t size = 0;
  std::uint64_t data_size = 0;  // without the padding at its end
  std::uint64_t alignment = 8;
  std::optional<Type> shown_as;  // none for what no argument can hold
  Encoding encoding = Encoding::plain;
  bool is_vector = false;
  TypeRef source;  // null without DWARF, or where a signature has given it another kind

  [[nodiscard]] bool is_empty() const { return !passings.empty() && data_size == 0; }
};

inline PassedType passed_scalar(Type type) {
  const Passing in_vector{.vectors = 1, .starts_in_vector = true};
  return {.form = PassedType::Form::scalar,
          .passings = {type.kind == Kind::floating ? in_vector : Passing{.integers = 1}},
          .size = type.size,
          .data_size = type.size,
          .shown_as = type};
}

// Where DWARF has the first bytes of a parameter when its function starts.
struct StatedLocation {
  // Stands for the stack pointer before the call, which DWARF calls the canonical frame address.
  static constexpr unsigned kCallFrame = ~0U;

  enum class Scope : std::uint8_t {
    function,  // said of the function as a whole, so it may hold only after the prologue
    entry,     // said of the first instruction, which may follow an assignment that needs no code
    call,      // said of the moment before any statement
    later,     // said only of an instruction further on
  };
  unsigned dwarf_register = 0;
  std::optional<std::int64_t> offset;  // it is in memory, this far from the register's value
  bool holds_address = false;          // what is there points at the parameter
  std::uint64_t size = ~0ULL;          // of the first of several pieces
  Scope scope = Scope::function;
  LinkAddr from{};  // for Scope::later
};

struct FormalParameter {
  std::string name;
  PassedType type;
  std::optional<StatedLocation> stated;
  bool is_optimised_out = false;  // it has no location anywhere in the function
};

enum class Convention : std::uint8_t {
  unstated,  // the usual one or, since GCC does not mark `ms_abi`, Microsoft's
  usual,
  microsoft,
  other,  // another language's, or one that the compiler made up
};

struct Prototype {
  std::vector<FormalParameter> parameters;
  std::optional<PassedType> result;  // none for void
  Convention convention = Convention::usual;
  bool is_variadic = false;
  bool is_also_inlined = false;
  bool is_by_llvm = false;
  bool is_optimised_by_llvm = false;  // which drops unused arguments and results without a trace
  bool splits_int128 = false;         // as LLVM before 18, which passes its halves as two arguments
};

}  // namespace sdt
