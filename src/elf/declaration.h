// What our notes say of one marker, in any version, and how that changes its site.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "arch/machine.h"
#include "arch/operands.h"
#include "site/site.h"

namespace sdt {

struct Declaration {
  struct Parameter {
    std::uint32_t code = 0;
    std::string text;  // as written; a name may end in "@INDEX", the argument with its length
  };
  enum class Half : std::uint8_t { none, start, end };

  std::vector<Parameter> args;
  bool is_ambiguous = false;  // sites that were folded into one disagree on a kind
  Half half = Half::none;
  std::string_view token;  // of a span whose halves share one: its operand
};

// The text, where that is a plain name and short enough to have been kept whole.
std::string_view plain_argument_name(std::string_view text);

// An argument that was not a plain name is left with an empty one.
void apply_declaration(const Declaration& declaration, Machine machine, const SymbolLookup& lookup,
                       Site& site);

}  // namespace sdt
