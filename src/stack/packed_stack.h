// A named stack as bytes, which is how tables and recordings keep one.
#pragma once

#include <string>
#include <string_view>

#include "stack/frames.h"

namespace sdt {

constexpr std::size_t kMaxPackedStackBytes = 256 << 10;

// Replaces `out`. A stack that would be too long is cut.
void pack_stack(const Stack& stack, std::string& out);
// Damaged bytes give the frames before the damage, as a cut stack.
Stack unpack_stack(std::string_view bytes);

}  // namespace sdt
