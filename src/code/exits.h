// The instructions by which a function leaves its caller's call.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "code/body.h"

namespace sdt {

struct Exit {
  const Instruction* instruction = nullptr;
  bool is_tail_call = false;
  Condition condition = Condition::always;
  std::optional<LinkAddr> target;  // of a tail call, where it is fixed
  // As in InFunction; none where the code does not tell.
  std::optional<std::int32_t> frame_offset = 0;
};

struct Exits {
  std::vector<Exit> found;
  std::optional<std::string> doubt;  // why there may be more
};

Exits find_exits(const Body& body);

}  // namespace sdt
