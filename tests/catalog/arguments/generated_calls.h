// Seeded prototypes, and a program that calls each of them once with known values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "generated_types.h"

namespace sdt::test {

// The Nth parameter is named pN and gets the value with tag N.
constexpr int kResultTag = 31;

struct GeneratedFunction {
  enum class Form : std::uint8_t { plain, method, microsoft, variadic, local };
  std::string name;  // its symbol: "f0", "f1", ...
  Form form = Form::plain;
  std::vector<GeneratedType> parameters;
  std::vector<GeneratedType> variadic;  // passed after those
  std::optional<GeneratedType> result;
  bool overwrites_parameter = false;  // before anything else, so DWARF may never show its value
  std::string declaration;
};

struct GeneratedProgram {
  std::vector<GeneratedFunction> functions;
  std::string header;  // "calls.h"
  std::string callees;
  // It prints "f3 p1 0x..." for `this` and for each polymorphic parameter or result.
  std::string callers;
};

GeneratedProgram generate_program(std::uint32_t seed, int function_count);

}  // namespace sdt::test
