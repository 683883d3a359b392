#include "query/typed_test.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace sdt {
namespace {

// Every comparison of numbers is a range of whole numbers, or what lies outside one. `below` and
// `above` are the whole numbers nearest to the literal; they are equal if it is one itself.
Test range_test(Test::Op range, Comparison::Op op, long double below, long double above,
                long double least, long double greatest) {
  using Op = Comparison::Op;
  long double low = above;
  long double high = below;
  if (op == Op::less || op == Op::less_equal) {
    low = least;
    high = op == Op::less ? above - 1 : below;
  } else if (op == Op::greater || op == Op::greater_equal) {
    low = op == Op::greater ? below + 1 : above;
    high = greatest;
  }
  low = std::max(low, least);
  high = std::min(high, greatest);
  const bool negate = op == Op::not_equal || op == Op::is_set;
  if (low > high) return {.op = Test::Op::never, .negate = negate};
  const auto bits = [](long double value) {
    return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                     : static_cast<std::uint64_t>(value);
  };
  return {.op = range, .negate = negate, .low = bits(low), .span = bits(high) - bits(low)};
}

// The literal is rounded to the argument's precision first, so that `ratio == 0.1` finds 0.1f.
Test floating_test(Comparison::Op op, long double literal, std::size_t size) {
  const auto order = [size](long double value) -> long double {
    const std::uint64_t bits = size == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                         : std::bit_cast<std::uint64_t>(static_cast<double>(value));
    return static_cast<std::int64_t>(float_order(bits, size));
  };
  constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
  return range_test(size == 4 ? Test::Op::float_range : Test::Op::double_range, op, order(literal),
                    order(literal), order(-kInfinity), order(kInfinity));
}

Test integer_test(Comparison::Op op, long double literal, Type type) {
  using Op = Comparison::Op;
  if (op == Op::has_bits) {
    return {.op = Test::Op::any_bits, .low = static_cast<std::uint64_t>(literal)};
  }
  if (type.kind == Kind::boolean && literal == 1 && (op == Op::equal || op == Op::not_equal)) {
    return {.op = Test::Op::range, .negate = op == Op::equal};  // true is anything but zero
  }
  return range_test(Test::Op::range, op, std::floor(literal), std::ceil(literal),
                    type.is_signed ? -0x1p63L : 0, (type.is_signed ? 0x1p63L : 0x1p64L) - 1);
}

Test text_test(Comparison::Op op, const std::string& text) {
  using Op = Comparison::Op;
  const bool negate = op != Op::equal && op != Op::matches;
  if ((op != Op::matches && op != Op::not_matches) || !has_wildcard(text)) {
    return {.op = Test::Op::text_equal, .negate = negate, .text = text};
  }
  const std::string head = text.substr(0, text.size() - 1);
  if (text.back() == '*' && !has_wildcard(head)) {
    return {.op = Test::Op::text_prefix, .negate = negate, .text = head};
  }
  return {.op = Test::Op::text_glob, .negate = negate, .text = text};
}

bool holds(const Test& test, const Value& value) {
  switch (test.op) {
    case Test::Op::never:
      return false;
    case Test::Op::range:
      return value.bits - test.low <= test.span;
    case Test::Op::float_range:
      return float_order(value.bits, 4) - test.low <= test.span;
    case Test::Op::double_range:
      return float_order(value.bits, 8) - test.low <= test.span;
    case Test::Op::any_bits:
      return (value.bits & test.low) != 0;
    case Test::Op::text_equal:
      return value.state == Value::State::ok && value.text == test.text;
    case Test::Op::text_prefix:
      return value.text.starts_with(test.text);
    case Test::Op::text_glob:
      return glob_match(test.text, value.text);
  }
  return false;
}

}  // namespace

std::optional<Test> compile_test(const Comparison& comparison, Type type) {
  const auto* text = std::get_if<std::string>(&comparison.literal);
  if (type.kind == Kind::string) {
    if (comparison.op == Comparison::Op::is_set) return text_test(comparison.op, "");
    if (text == nullptr) return std::nullopt;
    return text_test(comparison.op, *text);
  }
  if (text != nullptr) return std::nullopt;
  const long double number = std::get<long double>(comparison.literal);
  if (type.kind != Kind::floating) return integer_test(comparison.op, number, type);
  if (comparison.op == Comparison::Op::has_bits) return std::nullopt;
  return floating_test(comparison.op, number, type.size);
}

bool passes(const Test& test, const Value& value) { return holds(test, value) != test.negate; }

}  // namespace sdt
