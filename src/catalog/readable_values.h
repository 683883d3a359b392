// What an expression can name at a site, so that nobody has to guess.
#pragma once

#include <string>
#include <vector>

#include "catalog/analysis.h"

namespace sdt {

struct ReadableValue {
  std::string name;  // as an expression
  std::string type;  // as in the source
  std::string unavailable;
};

// Its arguments and locals, each followed by the members that it has or points at.
std::vector<ReadableValue> readable_values(Analysis& analysis, const Site& site);

}  // namespace sdt
