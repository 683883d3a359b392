// The ways into the middle of a function from other code, which share its exits. Assembly does
// this: in glibc, wmemset ends in the code of memset.
#pragma once

#include <optional>
#include <vector>

#include "code/body.h"

namespace sdt {

// Another function's exit.
struct Join {
  Instruction instruction;
  std::int32_t frame_offset = 0;
};

struct Joins {
  std::vector<Join> found;
  std::optional<LinkAddr> other_way;  // a way in after which the frame cannot be recognised
};

Joins find_joins(const Body& body);

}  // namespace sdt
