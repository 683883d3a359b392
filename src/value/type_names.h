// The types that a cast can name without DWARF.
#pragma once

#include <optional>
#include <string_view>

#include "site/data_type.h"

namespace sdt {

// C's own, those of <stdint.h>, and the kinds of a signature. Null stands for void.
std::optional<TypeRef> built_in_type(std::string_view name);

// "request" for "const struct request".
std::string_view without_type_keywords(std::string_view name);

}  // namespace sdt
