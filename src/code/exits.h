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
};

struct Exits {
  std::vector<Exit> found;
  std::optional<std::string> doubt;  // why there may be more
};

Exits find_exits(const Body& body);

}  // namespace sdt
