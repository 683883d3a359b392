// Where a function's indirect jumps lead: switch tables and computed gotos.
#pragma once

#include <cstdint>
#include <map>

#include "code/flow_graph.h"

namespace sdt {

enum class JumpKind : std::uint8_t {
  pointer,    // to an address that came from elsewhere, as in a tail call
  computed,   // to an address made of the function's own, which could not be followed
  unchecked,  // through a table of unknown length, which was followed as far as was safe
  internal,   // to places in the function, which were followed
};

// Grows `graph` by what they reach, and tells what each is.
std::map<LinkAddr, JumpKind> follow_indirect_jumps(FlowGraph& graph);

}  // namespace sdt
