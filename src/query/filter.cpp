#include "query/filter.h"

#include <fmt/core.h>

#include <cmath>
#include <optional>
#include <utility>

#include "query/filter_tokens.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxFilterSize = 16384;
constexpr int kMaxFilterDepth = 64;

struct Operator {
  std::string_view symbol;
  Comparison::Op op;
  Comparison::Op mirrored;  // for `5 < x`
};

std::optional<Operator> find_operator(const FilterToken& token) {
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
      {"&", Op::has_bits, Op::has_bits},
  };
  for (const Operator& each : kOperators) {
    if (token.kind == FilterToken::Kind::symbol && token.text == each.symbol) return each;
  }
  return std::nullopt;
}

// Recursive descent that emits tests in their written order. Each expression hands up the branches
// that leave it, and whoever knows what comes next fills in their target.
class FilterParser {
 public:
  explicit FilterParser(std::string_view text) : text_(text) { advance(); }

  Filter parse() {
    const Exits exits = parse_any(0);
    if (token_.kind != FilterToken::Kind::end) {
      throw fault(fmt::format("unexpected '{}'", token_.text), "join tests with && or ||");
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

  FilterToken advance() { return std::exchange(token_, next_filter_token(text_, position_)); }

  bool accept(std::string_view symbol) {
    if (token_.kind != FilterToken::Kind::symbol || token_.text != symbol) return false;
    advance();
    return true;
  }

  [[nodiscard]] UsageError fault(std::string cause, std::string remedy) const {
    return filter_error(text_, token_.column, std::move(cause), std::move(remedy));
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
    if (accept("(")) {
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

  Comparison parse_comparison() {
    using Kind = FilterToken::Kind;
    if (token_.kind != Kind::name && token_.kind != Kind::literal) {
      throw fault("expected a test", "write one as NAME OP VALUE, such as bytes > 4096");
    }
    const FilterToken left = advance();
    const auto op = find_operator(token_);
    if (!op && token_.text == "=~") {
      throw fault("there are no regular expressions", "use ~ with the wildcards * and ?");
    }
    if (!op && left.kind == Kind::name) {
      return {.name = std::string(left.text), .column = left.column};
    }
    if (!op) throw fault("expected an operator", "use ==, !=, <, <=, >, >=, ~, !~ or &");
    advance();
    const bool name_is_first = left.kind == Kind::name;
    if (token_.kind != (name_is_first ? Kind::literal : Kind::name)) {
      throw fault(name_is_first ? "expected a number or a string in quotes" : "expected a name",
                  "a test compares one name with one constant");
    }
    const FilterToken right = advance();
    const FilterToken& name = name_is_first ? left : right;
    const FilterToken& literal = name_is_first ? right : left;
    check_literal(*op, literal);
    return {std::string(name.text), name_is_first ? op->op : op->mirrored, literal.literal,
            name.column};
  }

  void check_literal(const Operator& op, const FilterToken& literal) const {
    using Op = Comparison::Op;
    const auto* number = std::get_if<long double>(&literal.literal);
    const auto refuse = [&](std::string_view needed, std::string remedy) {
      return filter_error(text_, literal.column, fmt::format("{} needs {}", op.symbol, needed),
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
  std::size_t position_ = 0;
  FilterToken token_;
  Filter filter_;
};

}  // namespace

Filter parse_filter(std::string_view text) {
  if (text.size() > kMaxFilterSize) {
    throw filter_error({}, 0, fmt::format("longer than {} bytes", kMaxFilterSize), "shorten it");
  }
  return FilterParser(text).parse();
}

}  // namespace sdt
