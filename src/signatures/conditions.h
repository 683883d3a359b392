#pragma once

#include <optional>

#include "signatures/tokens.h"

namespace sdt {

// The truth of an #if whose macros and `defined` have been replaced. Names that are left count as
// 0, as in C. None for what is no expression.
std::optional<bool> evaluate_condition(Tokens tokens);

}  // namespace sdt
