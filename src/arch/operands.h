// The argument string of an SDT note, such as "-4@%edi 8@16(%rsp)", in every architecture's syntax.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <variant>
#include <vector>

#include "arch/machine.h"
#include "site/argument.h"

namespace sdt {

constexpr std::size_t kMostArguments = 64;
constexpr std::size_t kMostExpressionSteps = 16;

// What the linker would have put for a symbol.
struct SymbolValue {
  std::int64_t value = 0;
  bool is_address = false;  // a LinkAddr, which moves with the module; otherwise a plain offset
};

// `modifier` is what follows the symbol's `@`, such as "tpoff".
using SymbolLookup = std::function<std::variant<SymbolValue, Unavailable>(
    std::string_view name, std::string_view modifier)>;

// Never fails: an operand that cannot be read is Unavailable and keeps its position. Reads at most
// kMostArguments + 1, so that the caller can tell when there are too many. Names are left empty.
std::vector<Argument> parse_operands(Machine machine, std::string_view text,
                                     const SymbolLookup& lookup);

}  // namespace sdt
