// Works backwards from an indirect jump to how its target was computed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "code/flow_graph.h"

namespace sdt {

struct JumpTable {
  LinkAddr address{};
  std::uint8_t entry_size = 8;
  bool is_signed = true;
  std::uint8_t shift = 0;               // of each entry, to the left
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

using JumpValues = std::vector<JumpValue>;

constexpr JumpValue kUnknownValue{.has_unknown_term = true};
constexpr int kDeepestExpression = 8;

void merge_values(JumpValues& values, const JumpValues& more);
JumpValues sum_values(const JumpValues& left, const JumpValues& right);

// What an instruction puts in some variable; none if it leaves that alone.
using Assignment = std::function<std::optional<JumpValues>(const Instruction&)>;
// What that variable may hold just before `user` runs.
JumpValues values_before(const FlowGraph& graph, const Instruction& user, std::int64_t& budget,
                         const Assignment& assigned_by);

// Where `branch` leads to `next` only if an unsigned number is within a bound: whether it may
// equal that.
std::optional<bool> includes_bound(const Instruction& branch, const Instruction& next);

}  // namespace sdt
