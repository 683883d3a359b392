// One value against another.
#pragma once

#include <optional>
#include <string_view>

#include "site/formula.h"

namespace sdt {

// 1 or 0, by their true values. None for two that `op` cannot compare.
std::optional<Formula> compare(std::string_view op, const Formula& left, const Formula& right);

// Otherwise each of its values is also one of int64's.
inline bool needs_unsigned(Type type) { return type.size == 8 && !type.is_signed; }

}  // namespace sdt
