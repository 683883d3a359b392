#include "value/expression.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "value/type_names.h"

namespace sdt {
namespace {

using Node = Expression::Kind;

// The loosest first.
const std::vector<std::string_view> kBinaryLevels[] = {{"&"}, {"+", "-"}, {"*", "/"}};

class ValueParser {
 public:
  explicit ValueParser(TokenReader& tokens) : tokens_(tokens), first_(tokens.next().column) {}

  Expression binary(std::size_t level = 0) {
    if (level == std::size(kBinaryLevels)) return unary();
    const std::size_t start = tokens_.next().column;
    Expression left = binary(level + 1);
    const auto is_next = [this](std::string_view symbol) { return tokens_.is_at(symbol); };
    while (std::any_of(kBinaryLevels[level].begin(), kBinaryLevels[level].end(), is_next)) {
      const ValueToken op = tokens_.take();
      left = node(Node::binary, op, start, std::move(left), binary(level + 1));
    }
    return left;
  }

  template <typename... Operands>
  Expression node(Node kind, const ValueToken& word, std::size_t start, Operands... operands) {
    if (tokens_.since(first_).size() > kLongestExpression) {
      throw tokens_.fault_at(first_, fmt::format("longer than {} bytes", kLongestExpression),
                             "shorten it");
    }
    Expression made{.kind = kind,
                    .word = std::string(word.text),
                    .literal = word.literal,
                    .text = std::string(tokens_.since(start)),
                    .column = word.column};
    (made.operands.push_back(std::move(operands)), ...);
    return made;
  }

 private:
  Expression unary() {
    if (++depth_ > kDeepestExpression) {
      throw tokens_.fault(fmt::format("nested more than {} deep", kDeepestExpression),
                          "simplify it");
    }
    const std::size_t start = tokens_.next().column;
    Expression made;
    if (tokens_.is_at("*") || tokens_.is_at("&") || tokens_.is_at("-") || tokens_.is_at("+")) {
      const ValueToken op = tokens_.take();
      made = with_sign(node(Node::unary, op, start, unary()));
    } else if (auto cast = read_cast()) {
      made = node(Node::cast, {.column = start + 1}, start, unary());
      std::tie(made.word, made.stars) = std::move(*cast);
    } else {
      made = postfix(primary(), start);
    }
    --depth_;
    return made;
  }

  static Expression with_sign(Expression signed_value) {
    const Expression& operand = signed_value.operands.front();
    const auto* number =
        operand.kind == Node::literal ? std::get_if<long double>(&operand.literal) : nullptr;
    if (number == nullptr || (signed_value.word != "-" && signed_value.word != "+"))
      return signed_value;
    return {.kind = Node::literal,
            .literal = signed_value.word == "-" ? -*number : *number,
            .text = signed_value.text,
            .column = signed_value.column};
  }

  // `(a) - b` is no cast unless `a` is a type that needs no DWARF.
  std::optional<std::pair<std::string, int>> read_cast() {
    TokenReader ahead = tokens_;
    if (!ahead.accept("(")) return std::nullopt;
    std::vector<std::string> words;
    int stars = 0;
    while (ahead.next().kind == ValueToken::Kind::name) words.emplace_back(ahead.take().text);
    while (ahead.accept("*")) ++stars;
    if (words.empty() || !ahead.accept(")")) return std::nullopt;
    const std::string type = join(words, " ");
    const bool is_surely_type = stars > 0 || words.size() > 1 || built_in_type(type);
    const bool has_operand =
        ahead.next().kind == ValueToken::Kind::name ||
        ahead.next().kind == ValueToken::Kind::literal || ahead.is_at("(") ||
        (is_surely_type && (ahead.is_at("*") || ahead.is_at("&") || ahead.is_at("-")));
    if (!has_operand) return std::nullopt;
    tokens_ = ahead;
    return std::pair(type, stars);
  }

  void expect(std::string_view symbol) {
    if (!tokens_.accept(symbol))
      throw tokens_.fault(fmt::format("expected '{}'", symbol), "close the bracket");
  }

  Expression primary() {
    if (tokens_.accept("(")) {
      Expression inner = binary();
      expect(")");
      return inner;
    }
    if (tokens_.next().kind != ValueToken::Kind::name &&
        tokens_.next().kind != ValueToken::Kind::literal) {
      throw tokens_.fault("expected a value", "write a name, a number, or a string in quotes");
    }
    const ValueToken token = tokens_.take();
    if (token.kind == ValueToken::Kind::literal) return node(Node::literal, token, token.column);
    if (!tokens_.accept("(")) return node(Node::name, token, token.column);
    std::vector<Expression> arguments;
    while (!tokens_.is_at(")") && (arguments.empty() || tokens_.accept(",")))
      arguments.push_back(binary());
    expect(")");
    Expression call = node(Node::call, token, token.column);
    call.operands = std::move(arguments);
    return call;
  }

  Expression postfix(Expression whole, std::size_t start) {
    for (;;) {
      if (tokens_.is_at("[")) {
        const ValueToken bracket = tokens_.take();
        Expression index = binary();
        expect("]");
        whole = node(Node::index, bracket, start, std::move(whole), std::move(index));
      } else if (tokens_.accept(".") || tokens_.accept("->")) {
        if (tokens_.next().kind != ValueToken::Kind::name) {
          throw tokens_.fault("expected the name of a member", "sdt-list --values shows them");
        }
        const ValueToken member = tokens_.take();
        const bool is_method = tokens_.accept("(");
        if (is_method) expect(")");
        whole = node(is_method ? Node::method : Node::member, member, start, std::move(whole));
      } else {
        return whole;
      }
    }
  }

  TokenReader& tokens_;
  std::size_t first_;
  int depth_ = 0;
};

}  // namespace

Expression read_expression(TokenReader& tokens) { return ValueParser(tokens).binary(); }

Expression parse_expression(std::string_view text) {
  TokenReader tokens(text);
  const std::size_t start = tokens.next().column;
  ValueParser parser(tokens);
  Expression whole = parser.binary();
  for (const std::string_view symbol : {"==", "=", "!=", "<", "<=", ">", ">="}) {
    if (!tokens.is_at(symbol)) continue;
    const ValueToken op = tokens.take();
    whole = parser.node(Node::comparison, op, start, std::move(whole), parser.binary());
    break;
  }
  if (tokens.next().kind != ValueToken::Kind::end) {
    throw tokens.fault(fmt::format("unexpected '{}'", tokens.next().text),
                       "the operators are + - * / and &");
  }
  return whole;
}

std::string without_spaces(std::string_view text) {
  std::string dense(text);
  std::erase(dense, ' ');
  return dense;
}

std::optional<Qualified> qualified(const Expression& expression) {
  const Expression* root = &expression;
  while (root->kind == Node::member || root->kind == Node::index || root->kind == Node::method) {
    root = &root->operands.front();
  }
  std::string_view rest = expression.text;
  if (root->kind != Node::name || !consume(rest, root->word) || !consume(rest, "."))
    return std::nullopt;
  std::string_view word = root->word;
  const bool insists = consume(word, "$");
  if (word != "entry" && word != "during" && word != "start" && word != "end") return std::nullopt;
  return Qualified{std::string(word), insists, std::string(rest)};
}

}  // namespace sdt
