// A function's parameters and result, in the terms of the x86-64 System V calling convention.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "site/argument.h"

namespace sdt {

struct PassedType {
  enum class Passing : std::uint8_t {
    registers,  // or the stack, once too few of them are left
    memory,     // on the stack; as a result, through a hidden first argument
    x87,        // on the stack; as a result, in the floating-point unit
    reference,  // a class that is not trivial to copy: its address is passed
    unknown,
  };
  Passing passing = Passing::unknown;
  std::uint8_t integer_registers = 0;
  std::uint8_t vector_registers = 0;
  std::uint64_t size = 0;
  std::uint64_t alignment = 8;
  std::optional<Type> shown_as;  // none for what is wider than an argument can be
  bool is_scalar = false;
};

constexpr PassedType passed_scalar(Type type) {
  const bool is_float = type.kind == Kind::floating;
  return {.passing = PassedType::Passing::registers,
          .integer_registers = static_cast<std::uint8_t>(is_float ? 0 : 1),
          .vector_registers = static_cast<std::uint8_t>(is_float ? 1 : 0),
          .size = type.size,
          .shown_as = type,
          .is_scalar = true};
}

struct FormalParameter {
  std::string name;
  PassedType type;
  // What DWARF itself says of the function's first instruction.
  std::optional<unsigned> dwarf_register;
  bool is_register_exact = false;  // said of that instruction, and not of the function as a whole
  bool is_optimised_out = false;
};

struct Prototype {
  std::vector<FormalParameter> parameters;
  std::optional<PassedType> result;   // none for void
  bool follows_convention = true;     // false for other languages, and where the compiler says so
  bool is_optimised_by_llvm = false;  // which drops unused arguments and results without a trace
};

}  // namespace sdt
