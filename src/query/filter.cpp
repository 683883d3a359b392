#include "query/filter.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <utility>

#include "value/expression.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxFilterSize = 16384;
constexpr int kMaxFilterDepth = 64;

struct Operator {
  std::string_view symbol;
  Comparison::Op op;
  Comparison::Op mirrored;  // for `5 < x`
};

std::optional<Operator> find_operator(const ValueToken& token) {
  using Op = Comparison::Op;
  static constexpr Operator kOperators[] = {
      {"==", Op::equal, Op::equal},
      {"=", Op::equal, Op::equal},
      {"!=", Op::not_equal, Op::not_equal},
      {"<", Op::less, Op::greater},
      {"<=", Op::less_equal, Op::greater_equal},
      {">", Op::greater, Op::less},
      {">=", Op::greater_equal, Op::less_equal},
      {"~", Op::matches, Op::matches},
      {"!~", Op::not_matches, Op::not_matches},
  };
  for (const Operator& each : kOperators) {
    if (token.kind == ValueToken::Kind::symbol && token.text == each.symbol) return each;
  }
  return std::nullopt;
}

// Recursive descent that emits tests in their written order. Each expression hands up the branches
// that leave it, and whoever knows what comes next fills in their target.
class FilterParser {
 public:
  explicit FilterParser(std::string_view text) : text_(text), tokens_(text) {}

  Filter parse() {
    const Exits exits = parse_any(0);
    if (tokens_.next().kind != ValueToken::Kind::end) {
      throw fault(fmt::format("unexpected '{}'", tokens_.next().text), "join tests with && or ||");
    }
    aim(exits.when_true, Branch::kAccept);
    aim(exits.when_false, Branch::kReject);
    filter_.text = text_;
    return std::move(filter_);
  }

 private:
  struct Exit {
    std::size_t test;
    std::uint8_t Branch::*target;
  };
  struct Exits {
    std::vector<Exit> when_true;
    std::vector<Exit> when_false;
  };

  bool accept(std::string_view symbol) { return tokens_.accept(symbol); }

  [[nodiscard]] UsageError fault(std::string cause, std::string remedy) const {
    return tokens_.fault(std::move(cause), std::move(remedy));
  }

  // `(a + b) > 3` does, and `(a > 3)` does not.
  [[nodiscard]] bool starts_value() const {
    try {
      TokenReader ahead = tokens_;
      read_expression(ahead);
      return true;
    } catch (const UsageError&) {
      return false;
    }
  }

  void aim(const std::vector<Exit>& exits, std::size_t target) {
    for (const Exit& exit : exits) filter_.branches[exit.test].*exit.target = target;
  }

  Exits parse_any(int depth) {
    Exits exits = parse_all(depth);
    while (accept("||")) {
      aim(exits.when_false, filter_.branches.size());
      Exits next = parse_all(depth);
      next.when_true.insert(next.when_true.end(), exits.when_true.begin(), exits.when_true.end());
      exits = std::move(next);
    }
    return exits;
  }

  Exits parse_all(int depth) {
    Exits exits = parse_term(depth);
    while (accept("&&")) {
      aim(exits.when_true, filter_.branches.size());
      Exits next = parse_term(depth);
      next.when_false.insert(next.when_false.end(), exits.when_false.begin(),
                             exits.when_false.end());
      exits = std::move(next);
    }
    return exits;
  }

  Exits parse_term(int depth) {
    if (depth > kMaxFilterDepth) {
      throw fault(fmt::format("nested more than {} deep", kMaxFilterDepth), "simplify the filter");
    }
    if (accept("!")) {
      Exits inner = parse_term(depth + 1);
      return {std::move(inner.when_false), std::move(inner.when_true)};
    }
    if (!starts_value() && accept("(")) {
      Exits inner = parse_any(depth + 1);
      if (!accept(")")) throw fault("expected ')'", "close the parenthesis");
      return inner;
    }
    const std::size_t test = filter_.branches.size();
    if (test == kMaxTests) {
      throw fault(fmt::format("more than {} tests", kMaxTests), "use ranges or ~ to join some");
    }
    filter_.comparisons.push_back(parse_comparison());
    filter_.branches.emplace_back();
    return {{{test, &Branch::on_true}}, {{test, &Branch::on_false}}};
  }

  struct Side {
    Expression value;
    std::string text;  // with any parentheses around it
    std::size_t column = 0;

    [[nodiscard]] bool is_literal() const { return value.kind == Expression::Kind::literal; }
    [[nodiscard]] std::size_t value_column() const { return column + text.find(value.text); }
  };

  Side parse_side() {
    const std::size_t column = tokens_.next().column;
    Expression value = read_expression(tokens_);
    return {std::move(value), std::string(tokens_.since(column)), column};
  }

  [[nodiscard]] Comparison parse_bare(const Side& side) const {
    if (side.is_literal())
      throw fault("expected an operator", "use ==, !=, <, <=, >, >=, ~, !~ or &");
    const Expression& value = side.value;
    for (std::size_t i = 0; value.kind == Expression::Kind::binary && value.word == "&" && i < 2;
         ++i) {
      const Expression& mask = value.operands[i];
      const Expression& bits = value.operands[1 - i];
      if (mask.kind != Expression::Kind::literal || bits.kind == Expression::Kind::literal)
        continue;
      check_literal({"&", Comparison::Op::has_bits}, mask);
      const std::size_t at = i == 0 ? side.text.rfind(bits.text) : side.text.find(bits.text);
      return {bits.text, Comparison::Op::has_bits, mask.literal, side.column + at};
    }
    return {.name = value.text, .column = side.value_column()};
  }

  Comparison parse_comparison() {
    const ValueToken::Kind kind = tokens_.next().kind;
    if (kind == ValueToken::Kind::end || tokens_.is_at(")") || find_operator(tokens_.next()) ||
        tokens_.is_at("&&") || tokens_.is_at("||")) {
      throw fault("expected a test", "write one as NAME OP VALUE, such as bytes > 4096");
    }
    const Side left = parse_side();
    if (tokens_.is_at("=~"))
      throw fault("there are no regular expressions", "use ~ with the wildcards * and ?");
    const auto op = find_operator(tokens_.next());
    if (!op) return parse_bare(left);
    tokens_.take();
    const Side right = parse_side();
    if (left.is_literal() && right.is_literal()) {
      throw tokens_.fault_at(right.column, "expected a name",
                             "a test of two constants never changes");
    }
    if (!left.is_literal() && !right.is_literal()) {
      if (op->symbol.ends_with('~')) {
        throw tokens_.fault_at(right.column,
                               fmt::format("{} needs a pattern in quotes", op->symbol),
                               "write path ~ \"/a*\"");
      }
      return {.name = std::string(tokens_.since(left.column)), .column = left.column};
    }
    const Side& name = right.is_literal() ? left : right;
    const Expression& literal = (right.is_literal() ? right : left).value;
    check_literal(*op, literal);
    return {name.value.text, right.is_literal() ? op->op : op->mirrored, literal.literal,
            name.value_column()};
  }

  void check_literal(const Operator& op, const Expression& literal) const {
    using Op = Comparison::Op;
    const auto* number = std::get_if<long double>(&literal.literal);
    const auto refuse = [&](std::string_view needed, std::string remedy) {
      return tokens_.fault_at(literal.column, fmt::format("{} needs {}", op.symbol, needed),
                              std::move(remedy));
    };
    if (op.op == Op::matches || op.op == Op::not_matches) {
      if (number != nullptr) throw refuse("a pattern in quotes", "compare numbers with ==");
    } else if (op.op == Op::has_bits) {
      if (number == nullptr || *number < 0 || *number >= 0x1p64L ||
          *number != std::floor(*number)) {
        throw refuse("a mask of bits", "write one like 0x40, or join tests with &&");
      }
    } else if (number == nullptr && op.op != Op::equal && op.op != Op::not_equal) {
      throw refuse("a number", "compare strings with ==, !=, ~ or !~");
    }
  }

  std::string_view text_;
  TokenReader tokens_;
  Filter filter_;
};

}  // namespace

Filter parse_filter(std::string_view text) {
  if (text.size() > kMaxFilterSize) {
    throw UsageError(
        {"--where", fmt::format("longer than {} bytes", kMaxFilterSize), "shorten it"});
  }
  try {
    return FilterParser(text).parse();
  } catch (const UsageError& error) {
    Diagnosis fault = error.diagnosis();
    fault.subject = "--where";
    throw UsageError(std::move(fault));
  }
}

}  // namespace sdt
