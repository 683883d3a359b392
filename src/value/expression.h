// What the user writes for a value: `req->user.name`, `*(int32*)(arg1+8)`, `str(buf, n)`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "value/tokens.h"

namespace sdt {

constexpr std::size_t kLongestExpression = 1024;
constexpr int kDeepestExpression = 32;

struct Expression {
  enum class Kind : std::uint8_t {
    literal,
    name,
    member,  // `word` of the operand, after `.` or `->`
    index,
    method,  // `word` of the first operand, with no others
    call,
    unary,  // `word` is the operator, as in the next two
    binary,
    comparison,
    cast,  // to the type `word`, with `stars`
  };
  Kind kind = Kind::name;
  std::string word;
  std::vector<Expression> operands;
  Literal literal;
  int stars = 0;
  std::string text;        // as written, without parentheses around it
  std::size_t column = 0;  // of `word`, or else of its start
};

// As much as there is at the reader's position, short of a comparison.
Expression read_expression(TokenReader& tokens);
// All of `text`, which may compare two values. Both throw as a TokenReader does.
Expression parse_expression(std::string_view text);

// So that `p -> size()` and `p->size()` are one name.
std::string without_spaces(std::string_view text);

// `entry.req->id` is `req->id` as another hit has it.
struct Qualified {
  std::string qualifier;  // entry, during, start or end
  bool insists = false;   // it has a `$`, so no argument of that name can hide it
  std::string rest;
};
std::optional<Qualified> qualified(const Expression& expression);

// Each name that stands by itself, or at the root of a chain.
void for_each_name(const Expression& expression, const auto& visit) {
  if (expression.kind == Expression::Kind::name) visit(expression.word);
  for (const Expression& operand : expression.operands) for_each_name(operand, visit);
}

}  // namespace sdt
