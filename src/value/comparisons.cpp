#include "value/comparisons.h"

#include <utility>

namespace sdt {
namespace {

Formula text_hash(const Formula& text) {
  return make_formula({.op = FormulaNode::Op::hash,
                       .type = kWord,
                       .left = text,
                       .failure = "a string is longer than --string-size"});
}

// A signed integer that sorts as the floating-point number does.
Formula float_order(const Formula& number) {
  const bool is_narrow = number->type.size == 4;
  const Formula bits = convert(number, {.size = number->type.size, .is_signed = true});
  const Formula magnitude = operate(SDT_OP_AND, bits, constant(is_narrow ? INT32_MAX : INT64_MAX));
  const Formula is_number =
      operate(SDT_OP_LESS, magnitude, constant(is_narrow ? 0x7f800001 : 0x7ff0000000000001));
  const Formula sign =
      operate(SDT_OP_OR, operate(SDT_OP_SHIFT_RIGHT, bits, constant(63)), constant(1));
  return convert(
      operate(SDT_OP_MULTIPLY, provided(is_number, magnitude, "it is not a number"), sign),
      kSignedWord);
}

Formula is_negative(const Formula& number) { return operate(SDT_OP_LESS, number, constant(0)); }

Formula compare_integers(bool is_equality, const Formula& left, const Formula& right) {
  const bool is_wide = needs_unsigned(left->type) || needs_unsigned(right->type);
  Formula plain = operate(
      is_equality ? SDT_OP_EQUAL : SDT_OP_LESS | (is_wide ? SDT_OP_UNSIGNED : 0), left, right);
  if (!is_wide || (!left->type.is_signed && !right->type.is_signed)) return plain;
  if (left->type.is_signed && !is_equality) return operate(SDT_OP_OR, plain, is_negative(left));
  return operate(SDT_OP_AND, plain, is_zero(is_negative(left->type.is_signed ? left : right)));
}

}  // namespace

std::optional<Formula> compare(std::string_view op, const Formula& left, const Formula& right) {
  const bool is_equality = op == "==" || op == "=" || op == "!=";
  Formula first = left;
  Formula second = right;
  const auto has = [&](Kind kind) { return left->type.kind == kind || right->type.kind == kind; };
  if (has(Kind::string) || has(Kind::floating)) {
    const bool is_text = has(Kind::string);
    if (left->type.kind != right->type.kind ||
        (is_text ? !is_equality : left->type.size != right->type.size)) {
      return std::nullopt;
    }
    first = is_text ? text_hash(left) : float_order(left);
    second = is_text ? text_hash(right) : float_order(right);
  }
  if (op == ">" || op == "<=") std::swap(first, second);
  const Formula holds = compare_integers(is_equality, first, second);
  return convert(op == "!=" || op == "<=" || op == ">=" ? is_zero(holds) : holds, kTruth);
}

}  // namespace sdt
