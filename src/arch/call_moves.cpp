#include "arch/call_moves.h"

#include <algorithm>

namespace sdt {

std::vector<PassingCandidate> candidates_for(const PassedType& type,
                                             std::span<const Passing> conceivable) {
  std::vector<PassingCandidate> candidates;
  for (const Passing& passing : type.passings) candidates.push_back({passing});
  if (type.form == PassedType::Form::scalar) return candidates;
  const bool is_known = !type.passings.empty();
  const std::uint64_t words = !is_known ? UINT8_MAX : type.size > 16 ? 0 : (type.size + 7) / 8;
  for (const Passing& passing : conceivable) {
    const unsigned registers = passing.integers + passing.vectors;
    const bool vanishes = passing == Passing{} && is_known && !type.is_empty();
    if (registers > words || vanishes ||
        std::count(type.passings.begin(), type.passings.end(), passing) != 0) {
      continue;
    }
    candidates.push_back({passing, is_known});
  }
  return candidates;
}

CallMove on_stack(CallCursor cursor, std::uint64_t size, std::uint64_t alignment) {
  constexpr std::uint64_t kLargestOnStack = 1 << 30;
  CallMove move{{CallPlace::Kind::on_stack, CallCursor::kLost}, cursor};
  move.next.stack = CallCursor::kLost;
  if (cursor.stack == CallCursor::kLost || alignment > kLargestOnStack) return move;
  const std::uint64_t start = (cursor.stack + alignment - 1) / alignment * alignment;
  move.place.number = static_cast<std::int64_t>(start);
  if (size != 0 && size <= kLargestOnStack) {
    move.next.stack = static_cast<std::int64_t>(start + (size + 7) / 8 * 8);
  }
  return move;
}

}  // namespace sdt
