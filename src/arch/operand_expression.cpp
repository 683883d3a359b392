// Operands in AT&T syntax that are joined by operators, as hand-written assembly may have them.
// The grammar is gdb's, whose precedence is the assembler's and not C's.
#include <algorithm>
#include <cctype>

#include "arch/operand_syntax.h"
#include "base/text.h"
#include "site/formula.h"

namespace sdt {
namespace {

constexpr int kDeepestNesting = 32;

// An operator is one of ours, perhaps with its operands swapped or its result negated.
struct Infix {
  std::string_view text;
  int precedence;
  sdt_operator op;
  bool swaps = false;
  bool negates = false;
};

constexpr int kLogicalAnd = 2;

// Each comes before those that it starts with.
constexpr Infix kInfixes[] = {
    {"||", 1, SDT_OP_OR},
    {"&&", kLogicalAnd, SDT_OP_AND},
    {"<<", 5, SDT_OP_SHIFT_LEFT},
    {">>", 5, SDT_OP_SHIFT_RIGHT},
    {"==", 3, SDT_OP_EQUAL},
    {"!=", 3, SDT_OP_EQUAL, false, true},
    {"<>", 3, SDT_OP_EQUAL, false, true},
    {"<=", 3, SDT_OP_LESS, true, true},
    {">=", 3, SDT_OP_LESS, false, true},
    {"<", 3, SDT_OP_LESS},
    {">", 3, SDT_OP_LESS, true},
    {"+", 3, SDT_OP_ADD},
    {"-", 3, SDT_OP_SUBTRACT},
    {"|", 4, SDT_OP_OR},
    {"&", 4, SDT_OP_AND},
    {"^", 4, SDT_OP_XOR},
    {"*", 5, SDT_OP_MULTIPLY},
    {"/", 5, SDT_OP_DIVIDE},
    {"%", 5, SDT_OP_REMAINDER},
};

bool is_word_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '@' || c == ':' || c >= 0x80;
}

// The length of the "(base,index,scale)" that `text` starts with, or 0.
std::size_t address_group_size(std::string_view text) {
  const std::size_t end = text.find_first_of("()+-*/&|^<>=!", 1);
  const bool has_registers = text.starts_with("(%") || text.starts_with("(,");
  return has_registers && end != std::string_view::npos && text[end] == ')' ? end + 1 : 0;
}

// The length of the plain operand that `text` starts with. A sum before a group is that group's
// displacement.
std::size_t plain_operand_size(std::string_view text) {
  const bool has_segment = text.starts_with('%') && text.find(':') == 3;
  std::size_t size = has_segment ? 4 : 0;
  while (size < text.size() &&
         (is_word_character(text[size]) || text[size] == '+' || text[size] == '-'))
    ++size;
  if (const std::size_t group = address_group_size(text.substr(size))) {
    // "-(%rax)" negates what is read.
    if (size == 0 || is_word_character(text[size - 1])) return size + group;
  }
  if (has_segment) return size;
  size = text.starts_with('%') || text.starts_with('$') ? 1 : 0;
  if (text.starts_with("$-") || text.starts_with("$+")) ++size;
  while (size < text.size() && is_word_character(text[size])) ++size;
  return size;
}

class ExpressionParser {
 public:
  ExpressionParser(OperandReader& reader, std::string_view text, Type type)
      : reader_(reader), rest_(text), type_(type) {}

  Location parse() {
    const Term whole = expression(0, 0);
    if (!trim(rest_).empty()) return reader_.fail();
    if (const auto* fault = as_unavailable(whole.formula)) {
      return reader_.fail(fault->reason);
    }
    if (const auto number = as_constant(whole.formula)) return Constant{*number};
    if (whole.formula->weight > kMostExpressionSteps)
      return reader_.fail("its expression is too long");
    return whole.formula;
  }

 private:
  struct Term {
    Formula formula;
    bool is_unsigned = false;
  };

  static Term number(std::uint64_t value) { return {constant(value)}; }
  // A register is extended by its sign.
  static Term term_at(const Location& location) { return {value_at(location, kSignedWord)}; }

  static Term combine(sdt_operator plain, const Term& left, const Term& right) {
    const bool is_unsigned = left.is_unsigned || (right.is_unsigned && plain != SDT_OP_SHIFT_RIGHT);
    return {operate(plain | (is_unsigned ? SDT_OP_UNSIGNED : 0), left.formula, right.formula),
            is_unsigned && plain != SDT_OP_EQUAL && plain != SDT_OP_LESS};
  }

  static Term is_zero(const Term& term) { return combine(SDT_OP_EQUAL, term, number(0)); }

  [[nodiscard]] bool reads_unsigned() const { return type_.size == 8 && !type_.is_signed; }

  Term expression(int above, int depth) {
    Term left = operand(depth);
    for (;;) {
      rest_ = trim(rest_);
      const Infix* const infix =
          std::find_if(std::begin(kInfixes), std::end(kInfixes),
                       [&](const Infix& each) { return rest_.starts_with(each.text); });
      if (infix == std::end(kInfixes) || infix->precedence <= above) return left;
      rest_.remove_prefix(infix->text.size());
      const Term right = expression(infix->precedence, depth);
      if (infix->precedence == kLogicalAnd) {
        const Term left_is_zero = is_zero(left);
        left = is_zero(combine(SDT_OP_OR, left_is_zero, is_zero(right)));
        continue;
      }
      left = infix->swaps ? combine(infix->op, right, left) : combine(infix->op, left, right);
      if (infix->negates) left = is_zero(left);
      if (infix->precedence < kLogicalAnd) left = is_zero(is_zero(left));
    }
  }

  Term operand(int depth) {
    rest_ = trim(rest_);
    if (depth > kDeepestNesting) return failure();
    if (const std::size_t size = plain_operand_size(rest_)) {
      const std::string_view text = rest_.substr(0, size);
      rest_.remove_prefix(size);
      return plain_operand(text);
    }
    if (consume(rest_, "+")) return operand(depth + 1);
    if (consume(rest_, "-")) return combine(SDT_OP_SUBTRACT, number(0), operand(depth + 1));
    if (consume(rest_, "~")) return combine(SDT_OP_XOR, operand(depth + 1), number(UINT64_MAX));
    if (consume(rest_, "!")) return is_zero(operand(depth + 1));
    if (!consume(rest_, "(")) return failure();
    const Term inner = expression(0, depth + 1);
    return consume(rest_, ")") ? inner : failure();
  }

  Term plain_operand(std::string_view text) {
    // Beside an operator, a bare number is no address.
    if (const auto value = parse_operand_number(text)) return number(*value);
    const Location location = parse_att_operand(reader_, text);
    if (std::holds_alternative<Unavailable>(location)) return failure();
    const auto* stored = std::get_if<InMemory>(&location);
    if (stored == nullptr) return term_at(location);
    return {is_encodable(stored->address, reader_.machine()) ? value_at(location, type_)
                                                             : load_from_sum(stored->address),
            reads_unsigned()};
  }

  [[nodiscard]] Formula load_from_sum(Address address) const {
    Term sum = number(0);
    if (address.index)
      sum = combine(SDT_OP_MULTIPLY, term_at(*address.index), number(address.scale));
    if (address.base) sum = combine(SDT_OP_ADD, sum, term_at(*address.base));
    address.base = address.index = std::nullopt;
    return load(combine(SDT_OP_ADD, sum, term_at(AddressOf{address})).formula, type_);
  }

  Term failure() {
    reader_.fail();
    rest_ = {};
    return number(0);
  }

  OperandReader& reader_;
  std::string_view rest_;
  Type type_;
};

}  // namespace

Location parse_att_expression(OperandReader& reader, std::string_view text, Type type) {
  return ExpressionParser(reader, text, type).parse();
}

}  // namespace sdt
