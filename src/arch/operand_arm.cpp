// AArch64 and ARM operands: `x0`, `#5`, `[sp, 8]`, `[x0, w1, uxtw 2]`, `[x0, #:lo12:total]`.
#include "arch/operand_syntax.h"
#include "base/text.h"

namespace sdt {
namespace {

std::string_view without_hash(std::string_view text) {
  text = trim(text);
  consume(text, "#");
  return text;
}

std::uint8_t read_index_scale(OperandReader& reader, std::string_view shift) {
  shift = trim(shift);
  if (shift.starts_with("sxtw")) reader.fail("its index is a signed half of a register");
  if (!consume(shift, "lsl") && !consume(shift, "uxtw") && !consume(shift, "sxtx")) reader.fail();
  const std::int64_t bits = trim(shift).empty() ? 0 : reader.read_number(without_hash(shift));
  if (bits < 0 || bits > 7) reader.fail();
  return 1U << (bits & 7);
}

Location parse_bracketed(OperandReader& reader, std::string_view inside) {
  const auto parts = split(inside, ',');
  if (parts.empty() || parts.size() > 3) return reader.fail();
  Address address{.base = reader.read_register(parts[0])};
  if (parts.size() == 1) return InMemory{address};

  std::string_view offset = without_hash(parts[1]);
  if (reader.is_register(offset)) {
    address.index = reader.read_register(offset);
    if (parts.size() == 3) address.scale = read_index_scale(reader, parts[2]);
  } else if (parts.size() == 3) {
    return reader.fail();
  } else if (consume(offset, ":lo12:")) {
    // The register holds the rest of this same address.
    address.base.reset();
    reader.add_sum(offset, address);
    if (address.anchor != Address::Anchor::module) return reader.fail();
  } else {
    address.displacement = reader.read_number(offset);
  }
  return InMemory{address};
}

}  // namespace

Location parse_arm_operand(OperandReader& reader, std::string_view text) {
  if (text == "xzr" || text == "wzr") return Constant{0};
  if (reader.is_register(text)) return reader.read_register(text);
  if (const auto group = split_last_group(text, '[', ']')) {
    return group->before.empty() ? parse_bracketed(reader, group->inside) : reader.fail();
  }
  return reader.read_immediate(without_hash(text));
}

}  // namespace sdt
