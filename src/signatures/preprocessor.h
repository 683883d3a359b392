// As much of the C preprocessor as provider files use: macros without parameters, and conditions.
#pragma once

#include <string>
#include <vector>

#include "signatures/tokens.h"

namespace sdt {

struct Preprocessed {
  std::vector<Token> tokens;
  std::vector<std::string> includes;
};

Preprocessed preprocess(const ProviderSource& source);

}  // namespace sdt
