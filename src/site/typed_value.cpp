#include "site/typed_value.h"

#include <fmt/format.h>

#include <algorithm>

namespace sdt {
namespace {

constexpr const char* kOptimisedOut = "it is optimised out here";

Formula shifted_down(const Formula& value, std::uint64_t bits) {
  return bits == 0 ? value : operate(SDT_OP_SHIFT_RIGHT | SDT_OP_UNSIGNED, value, constant(bits));
}

Formula shifted_up(const Formula& value, std::uint64_t bits) {
  return bits == 0 ? value : operate(SDT_OP_SHIFT_LEFT, value, constant(bits));
}

Formula read_piece(const TypedValue& value, const ValuePiece& piece, Type type, Encoding encoding) {
  if (!piece.is_address) {
    return encoding == Encoding::plain
               ? convert(piece.formula, type)
               : unavailable("it is a kind of number that sdt cannot read from a register");
  }
  return load(piece.formula, type,
              value.pointer.empty()
                  ? "its memory cannot be read"
                  : fmt::format("{} is null, or points at nothing that can be read", value.pointer),
              encoding);
}

// The first `size` bytes, from however many pieces.
Formula gather(const TypedValue& value, std::uint64_t size) {
  Formula bits;
  std::uint64_t covered = 0;
  for (const ValuePiece& piece : value.pieces) {
    if (piece.offset != covered || covered == size) break;
    const auto length = static_cast<std::uint8_t>(std::min(piece.size, size - covered));
    const Formula part =
        shifted_up(read_piece(value, piece, {.size = length}, Encoding::plain), 8 * covered);
    bits = bits ? operate(SDT_OP_OR, bits, part) : part;
    covered += length;
  }
  return covered == size ? bits : unavailable(kOptimisedOut);
}

}  // namespace

TypedValue computed_value(TypeRef type, const Formula& formula) {
  return {std::move(type), {{.formula = formula, .size = 8}}};
}

TypedValue value_in_memory(TypeRef type, const Formula& address, std::string pointer) {
  return {std::move(type), {{.formula = address, .is_address = true}}, std::move(pointer)};
}

TypedValue part_of(const TypedValue& whole, const DataType::Member& member) {
  if (!member.bit_offset) {
    return value_in_memory(member.type, unavailable("it is in a virtual base class"));
  }
  const std::uint64_t start = *member.bit_offset / 8;
  TypedValue part{member.type,
                  {},
                  whole.pointer,
                  static_cast<std::uint8_t>(*member.bit_offset % 8),
                  member.bit_size};
  for (ValuePiece piece : whole.pieces) {
    const std::uint64_t skipped = start - std::min(start, piece.offset);
    if (skipped >= piece.size) continue;
    piece.formula = piece.is_address ? plus(piece.formula, static_cast<std::int64_t>(skipped))
                                     : shifted_down(piece.formula, 8 * skipped);
    piece.offset -= start - skipped;
    if (piece.size != ValuePiece::kToTheEnd) piece.size -= skipped;
    part.pieces.push_back(std::move(piece));
  }
  return part;
}

Formula address_of(const TypedValue& value) {
  if (value.pieces.empty() || value.pieces[0].offset != 0) return unavailable(kOptimisedOut);
  const ValuePiece& first = value.pieces[0];
  const bool is_whole =
      first.size == ValuePiece::kToTheEnd || first.size >= value.type->size().value_or(UINT64_MAX);
  if (as_unavailable(first.formula) != nullptr || (first.is_address && is_whole))
    return first.formula;
  return unavailable("it is not in memory here");
}

Formula read_scalar(const TypedValue& value) {
  const Type type = value.type->scalar;
  if (value.bit_size == 0) {
    const bool is_whole =
        !value.pieces.empty() && value.pieces[0].offset == 0 && value.pieces[0].size >= type.size;
    return is_whole ? read_piece(value, value.pieces[0], type, value.type->encoding)
                    : convert(gather(value, type.size), type);
  }
  const unsigned end = value.first_bit + value.bit_size;
  if (end > 64) return unavailable("it is a bit-field that spans nine bytes");
  const Formula high = shifted_up(gather(value, (end + 7) / 8), 64 - end);
  return convert(operate(SDT_OP_SHIFT_RIGHT | (type.is_signed ? 0 : SDT_OP_UNSIGNED), high,
                         constant(64 - value.bit_size)),
                 type);
}

}  // namespace sdt
