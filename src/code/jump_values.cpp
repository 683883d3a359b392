#include "code/jump_values.h"

#include <algorithm>
#include <unordered_set>

namespace sdt {
namespace {

constexpr std::size_t kMostValues = 32;

}  // namespace

void merge_values(JumpValues& values, const JumpValues& more) {
  for (const JumpValue& value : more) {
    if (values.size() < kMostValues && std::count(values.begin(), values.end(), value) == 0) {
      values.push_back(value);
    }
  }
}

JumpValues sum_values(const JumpValues& left, const JumpValues& right) {
  JumpValues sums;
  for (const JumpValue& a : left) {
    for (const JumpValue& b : right) {
      const JumpValue sum{a.base ? a.base : b.base, a.entry_of ? a.entry_of : b.entry_of,
                          a.has_unknown_term || b.has_unknown_term};
      merge_values(sums, {(a.base && b.base) || (a.entry_of && b.entry_of) ? kUnknownValue : sum});
    }
  }
  return sums;
}

JumpValues values_before(const FlowGraph& graph, const Instruction& user, std::int64_t& budget,
                         const Assignment& assigned_by) {
  JumpValues values;
  std::unordered_set<const Instruction*> seen;
  std::vector<const Instruction*> pending{&user};
  while (!pending.empty()) {
    if (budget <= 0) return {kUnknownValue};
    const LinkAddr address = pending.back()->address;
    pending.pop_back();
    if (address == graph.function().start) merge_values(values, {kUnknownValue});
    for (const Instruction* before : graph.predecessors(address)) {
      --budget;
      if (!seen.insert(before).second) continue;
      const auto assigned = assigned_by(*before);
      assigned ? merge_values(values, *assigned) : pending.push_back(before);
    }
  }
  return values.empty() ? JumpValues{kUnknownValue} : values;
}

std::optional<bool> includes_bound(const Instruction& branch, const Instruction& next) {
  const bool is_taken = next.address != branch.end();
  if (branch.condition == (is_taken ? Condition::be : Condition::a)) return true;
  if (branch.condition == (is_taken ? Condition::b : Condition::ae)) return false;
  return std::nullopt;
}

}  // namespace sdt
