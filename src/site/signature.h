// Names and kinds that a user gives to arguments, as in `(file:str, func:str, line)`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "site/site.h"

namespace sdt {

struct Parameter {
  std::string name;          // empty keeps the argument's own
  std::optional<Type> type;  // none keeps the argument's own
  bool operator==(const Parameter&) const = default;
};

using Signature = std::vector<Parameter>;

// Applies as many parameters as the site has arguments, and adds a warning if there are more.
// A type never widens what is read, and one that the operand cannot hold (a double in four bytes)
// makes the argument unavailable.
void apply_signature(const Signature& signature, std::uint8_t word_size, Site& site);

}  // namespace sdt
