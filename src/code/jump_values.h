// Works backwards from an indirect jump to how its target was computed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "code/flow_graph.h"

namespace sdt {

struct JumpTable {
  LinkAddr address{};
  std::uint8_t entry_size = 8;
  bool is_signed = true;
  std::optional<std::uint64_t> length;  // where the code checks the index
  bool operator==(const JumpTable&) const = default;
};

// The sum of those of its terms that are there.
struct JumpValue {
  std::optional<LinkAddr> base;
  std::optional<JumpTable> entry_of;
  bool has_unknown_term = false;
  bool operator==(const JumpValue&) const = default;
};

// One value for each way that leads to `jump`. Every instruction looked at uses up a unit of
// `budget`; with none left, values are unknown.
std::vector<JumpValue> trace_jump(const FlowGraph& graph, const Instruction& jump,
                                  std::int64_t& budget);

}  // namespace sdt
