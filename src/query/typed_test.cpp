#include "query/typed_test.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace sdt {
namespace {

static_assert(kMaxPatternSize == HIT_MAX_PATTERN);

// Every comparison of numbers is a range of whole numbers, or what lies outside one. `below` and
// `above` are the whole numbers nearest to the literal; they are equal if it is one itself.
hit_condition range_test(Comparison::Op op, long double below, long double above, long double least,
                         long double greatest) {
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
  if (low > high) return {.op = HIT_TEST_NEVER, .negate = negate};
  const auto bits = [](long double value) {
    return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                     : static_cast<std::uint64_t>(value);
  };
  return {.low = bits(low), .span = bits(high) - bits(low), .op = HIT_TEST_RANGE, .negate = negate};
}

// The literal is rounded to the argument's precision first, so that `ratio == 0.1` finds 0.1f.
hit_condition floating_test(Comparison::Op op, long double literal, hit_kind kind) {
  const auto order = [kind](long double value) -> long double {
    const std::uint64_t bits = kind == HIT_FLOAT
                                   ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                   : std::bit_cast<std::uint64_t>(static_cast<double>(value));
    return static_cast<std::int64_t>(hit_float_order(bits, kind));
  };
  constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
  return range_test(op, order(literal), order(literal), order(-kInfinity), order(kInfinity));
}

hit_condition integer_test(Comparison::Op op, long double literal, hit_kind kind) {
  using Op = Comparison::Op;
  if (op == Op::has_bits) {
    return {.low = static_cast<std::uint64_t>(literal), .op = HIT_TEST_ANY_BITS};
  }
  if (kind == HIT_BOOLEAN && literal == 1 && (op == Op::equal || op == Op::not_equal)) {
    return {.op = HIT_TEST_RANGE, .negate = op == Op::equal};  // true is anything but zero
  }
  const bool is_signed = kind == HIT_SIGNED;
  return range_test(op, std::floor(literal), std::ceil(literal), is_signed ? -0x1p63L : 0,
                    (is_signed ? 0x1p63L : 0x1p64L) - 1);
}

hit_condition text_test(Comparison::Op op, std::string_view& text) {
  using Op = Comparison::Op;
  const bool negate = op != Op::equal && op != Op::matches;
  if ((op != Op::matches && op != Op::not_matches) || !has_wildcard(text)) {
    return {.op = HIT_TEST_EQUAL, .negate = negate};
  }
  if (text.back() != '*' || has_wildcard(text.substr(0, text.size() - 1))) {
    return {.op = HIT_TEST_GLOB, .negate = negate};
  }
  text.remove_suffix(1);
  return {.op = HIT_TEST_PREFIX, .negate = negate};
}

}  // namespace

hit_test compile_test(const Comparison& comparison) {
  const Comparison::Op op = comparison.op;
  hit_test test{};
  if (const auto* literal = std::get_if<std::string>(&comparison.literal)) {
    std::string_view text = *literal;
    test.kinds[HIT_TEXT] = text_test(op, text);
    test.pattern_size = text.copy(reinterpret_cast<char*>(test.pattern), sizeof test.pattern);
    return test;
  }
  const long double number = std::get<long double>(comparison.literal);
  for (const hit_kind kind : {HIT_UNSIGNED, HIT_SIGNED, HIT_BOOLEAN}) {
    test.kinds[kind] = integer_test(op, number, kind);
  }
  if (op == Comparison::Op::has_bits) return test;
  for (const hit_kind kind : {HIT_FLOAT, HIT_DOUBLE}) {
    test.kinds[kind] = floating_test(op, number, kind);
  }
  if (op == Comparison::Op::is_set) test.kinds[HIT_TEXT] = {.op = HIT_TEST_EQUAL, .negate = 1};
  return test;
}

bool passes(const hit_test& test, std::string_view text) {
  const hit_condition& condition = test.kinds[HIT_TEXT];
  const std::string_view pattern(reinterpret_cast<const char*>(test.pattern), test.pattern_size);
  const bool holds = condition.op == HIT_TEST_EQUAL    ? text == pattern
                     : condition.op == HIT_TEST_PREFIX ? text.starts_with(pattern)
                                                       : glob_match(pattern, text);
  return holds != (condition.negate != 0);
}

}  // namespace sdt
