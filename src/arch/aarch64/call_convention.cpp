#include "arch/aarch64/call_convention.h"

#include <algorithm>
#include <set>

#include "arch/aarch64/encoding.h"

namespace sdt::aarch64 {
namespace {

using Way = Passing::Way;
using PartKind = TypeLayout::Part::Kind;
using PlaceKind = CallPlace::Kind;

constexpr std::uint8_t kArgumentRegisters = 8;  // of each kind

constexpr Passing in_vectors(std::uint64_t count) {
  return {.vectors = static_cast<std::uint8_t>(count), .starts_in_vector = true};
}

constexpr Passing kConceivable[] = {
    {Way::reference}, {},           {.integers = 1}, {.integers = 2}, in_vectors(1), in_vectors(2),
    in_vectors(3),    in_vectors(4)};

// How many members it has, if it is nothing but up to four floating-point numbers, or short
// vectors, of one size. Each of those gets a register of its own.
std::optional<std::uint64_t> homogeneous_members(const TypeLayout& layout) {
  std::set<std::pair<bool, std::uint64_t>> kinds;
  std::set<std::uint64_t> offsets;
  for (const TypeLayout::Part& part : layout.parts) {
    if (part.size == 0) continue;
    const bool is_vector = part.kind == PartKind::vector;
    const std::uint64_t size = part.kind == PartKind::complex ? part.size / 2 : part.size;
    if (part.kind == PartKind::integer || (is_vector && size != 8 && size != 16)) return {};
    kinds.emplace(is_vector, size);
    offsets.insert({part.offset, part.offset + part.size - size});
  }
  const bool is_filled = kinds.size() == 1 && offsets.size() * kinds.begin()->second == layout.size;
  return is_filled && offsets.size() <= 4 ? std::optional(offsets.size()) : std::nullopt;
}

// A value that does not fit the registers that are left goes on the stack, and so do all later
// ones of its kind.
CallMove next_place(const Passing& passing, std::uint64_t size, std::uint64_t alignment,
                    CallCursor cursor) {
  const unsigned count = passing.integers + passing.vectors;
  if (count == 0) return {{PlaceKind::nowhere}, cursor};
  std::uint8_t& used = passing.starts_in_vector ? cursor.vectors : cursor.integers;
  if (passing.integers == 2 && alignment >= 16) used += used % 2;
  if (used + count > kArgumentRegisters) {
    used = kArgumentRegisters;
    return on_stack(cursor, size, std::min<std::uint64_t>(alignment, 16));
  }
  const CallPlace place{.kind = PlaceKind::in_register,
                        .number = (passing.starts_in_vector ? kV0 : 0) + used,
                        .is_whole = count == 1};
  used += count;
  return {place, cursor};
}

}  // namespace

std::vector<Passing> classify(const TypeLayout& layout) {
  if (const auto members = homogeneous_members(layout)) return {in_vectors(*members)};
  if (layout.size > 16) return {{Way::reference}};
  return {{.integers = static_cast<std::uint8_t>((layout.size + 7) / 8)}};
}

// The address of a result in memory has a register of its own, so no argument moves for it.
std::vector<CallMove> result_moves(const PassedType& result, CallCursor cursor) {
  std::vector<CallMove> moves;
  for (const auto& [passing, is_surprise] : candidates_for(result, kConceivable)) {
    const CallPlace place = passing.way == Way::registers ? next_place(passing, 0, 8, {}).place
                                                          : CallPlace{PlaceKind::forgotten};
    moves.push_back({place, cursor, is_surprise});
  }
  return moves;
}

std::vector<CallMove> argument_moves(const PassedType& type, CallCursor cursor) {
  std::vector<CallMove> moves;
  const auto add = [&](CallMove move, bool is_surprise) {
    move.is_surprise = is_surprise;
    moves.push_back(move);
  };
  for (const auto& [passing, is_surprise] : candidates_for(type, kConceivable)) {
    if (passing.way != Way::registers) {
      add(next_place({.integers = 1}, 8, 8, cursor), is_surprise);
      moves.back().place.holds_address = true;
      continue;
    }
    add(next_place(passing, type.size, type.alignment, cursor), is_surprise);
    // Only the members' alignment counts, but DWARF may give the whole's, or leave out packing.
    if (type.alignment > 8) add(next_place(passing, type.size, 8, cursor), true);
    if (type.passings.empty()) add(next_place(passing, type.size, 16, cursor), false);
  }
  return moves;
}

}  // namespace sdt::aarch64
