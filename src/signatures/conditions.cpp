#include "signatures/conditions.h"

#include <cstdint>

#include "base/text.h"

namespace sdt {
namespace {

constexpr int kMaxConditionDepth = 64;

using Operand = std::int64_t;
using Wrapping = std::uint64_t;

struct BinaryOperator {
  std::string_view symbol;
  int precedence;
  Operand (*apply)(Operand, Operand);
};

constexpr BinaryOperator kBinaryOperators[] = {
    {"||", 1, [](Operand a, Operand b) -> Operand { return a != 0 || b != 0; }},
    {"&&", 2, [](Operand a, Operand b) -> Operand { return a != 0 && b != 0; }},
    {"|", 3, [](Operand a, Operand b) { return a | b; }},
    {"&", 4, [](Operand a, Operand b) { return a & b; }},
    {"==", 5, [](Operand a, Operand b) -> Operand { return a == b; }},
    {"!=", 5, [](Operand a, Operand b) -> Operand { return a != b; }},
    {"<", 6, [](Operand a, Operand b) -> Operand { return a < b; }},
    {"<=", 6, [](Operand a, Operand b) -> Operand { return a <= b; }},
    {">", 6, [](Operand a, Operand b) -> Operand { return a > b; }},
    {">=", 6, [](Operand a, Operand b) -> Operand { return a >= b; }},
    {"+", 7, [](Operand a, Operand b) -> Operand { return static_cast<Wrapping>(a) + b; }},
    {"-", 7, [](Operand a, Operand b) -> Operand { return static_cast<Wrapping>(a) - b; }},
    {"*", 8, [](Operand a, Operand b) -> Operand { return static_cast<Wrapping>(a) * b; }},
};

std::optional<Operand> parse_c_integer(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("uUlL") + 1);
  const bool is_hex = consume(text, "0x") || consume(text, "0X");
  return parse_unsigned(text, is_hex ? 16 : text.starts_with('0') ? 8 : 10);
}

bool take_token(Tokens& tokens, std::string_view text) {
  if (tokens.empty() || tokens.front().text != text) return false;
  tokens = tokens.subspan(1);
  return true;
}

std::optional<Operand> evaluate_binary(Tokens& tokens, int least_precedence, int depth);

std::optional<Operand> evaluate_unary(Tokens& tokens, int depth) {
  if (tokens.empty() || depth > kMaxConditionDepth) return std::nullopt;
  const std::string_view first = tokens.front().text;
  tokens = tokens.subspan(1);
  if (first == "(") {
    const auto value = evaluate_binary(tokens, 0, depth + 1);
    return take_token(tokens, ")") ? value : std::nullopt;
  }
  if (first != "!" && first != "-") return is_identifier(first) ? 0 : parse_c_integer(first);
  const auto value = evaluate_unary(tokens, depth + 1);
  if (!value) return std::nullopt;
  return first == "!" ? *value == 0 : 0 - static_cast<Wrapping>(*value);
}

std::optional<Operand> evaluate_binary(Tokens& tokens, int least_precedence, int depth) {
  auto left = evaluate_unary(tokens, depth);
  while (left) {
    const BinaryOperator* found = nullptr;
    for (const BinaryOperator& each : kBinaryOperators) {
      if (!found && each.precedence >= least_precedence && take_token(tokens, each.symbol)) {
        found = &each;
      }
    }
    if (found == nullptr) break;
    const auto right = evaluate_binary(tokens, found->precedence + 1, depth);
    left = right ? std::optional(found->apply(*left, *right)) : std::nullopt;
  }
  return left;
}

}  // namespace

std::optional<bool> evaluate_condition(Tokens tokens) {
  const auto value = evaluate_binary(tokens, 0, 0);
  if (!value || !tokens.empty()) return std::nullopt;
  return *value != 0;
}

}  // namespace sdt
