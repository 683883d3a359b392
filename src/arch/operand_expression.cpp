// Operands in AT&T syntax that are joined by operators, as hand-written assembly may have them.
// The grammar is gdb's, whose precedence is the assembler's and not C's.
#include <algorithm>
#include <cctype>

#include "arch/operand_syntax.h"
#include "base/text.h"
#include "hit/operators.h"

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
    if (whole.constant) return Constant{*whole.constant};
    return std::move(computed_);
  }

 private:
  struct Term {
    std::optional<std::uint64_t> constant;  // which needs no step yet
    std::uint8_t step = 0;
    bool is_unsigned = false;
  };

  std::uint8_t add_step(const Computed::Step& step) {
    if (computed_.steps.size() == kMostExpressionSteps) {
      reader_.fail("its expression is too long");
      return 0;
    }
    computed_.steps.push_back(step);
    return computed_.steps.size() - 1;
  }

  std::uint8_t step_of(const Term& term) {
    return term.constant ? add_step(Constant{*term.constant}) : term.step;
  }

  Term combine(sdt_operator plain, const Term& left, const Term& right, bool loads = false) {
    const bool is_unsigned = left.is_unsigned || (right.is_unsigned && plain != SDT_OP_SHIFT_RIGHT);
    const std::uint8_t op = plain | (is_unsigned ? SDT_OP_UNSIGNED : 0);
    if (left.constant && right.constant && !loads) {
      unsigned long long result = 0;
      if (!sdt_operate(op, *left.constant, *right.constant, &result))
        reader_.fail("it divides by zero");
      return {result};
    }
    return {.step = add_step(Computed::Operation{op, step_of(left), step_of(right), loads}),
            .is_unsigned = loads ? reads_unsigned()
                                 : is_unsigned && plain != SDT_OP_EQUAL && plain != SDT_OP_LESS};
  }

  Term is_zero(const Term& term) { return combine(SDT_OP_EQUAL, term, {0}); }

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
    if (consume(rest_, "-")) return combine(SDT_OP_SUBTRACT, {0}, operand(depth + 1));
    if (consume(rest_, "~")) return combine(SDT_OP_XOR, operand(depth + 1), {UINT64_MAX});
    if (consume(rest_, "!")) return is_zero(operand(depth + 1));
    if (!consume(rest_, "(")) return failure();
    const Term inner = expression(0, depth + 1);
    return consume(rest_, ")") ? inner : failure();
  }

  Term plain_operand(std::string_view text) {
    // Beside an operator, a bare number is no address.
    if (const auto number = parse_operand_number(text)) return {*number};
    const Location location = parse_att_operand(reader_, text);
    if (const auto* constant = std::get_if<Constant>(&location)) return {constant->value};
    if (const auto* held = std::get_if<Register>(&location)) return {.step = add_step(*held)};
    if (const auto* itself = std::get_if<AddressOf>(&location)) return {.step = add_step(*itself)};
    const auto* stored = std::get_if<InMemory>(&location);
    if (stored == nullptr) return failure();
    if (is_encodable(stored->address, reader_.machine())) {
      return {.step = add_step(*stored), .is_unsigned = reads_unsigned()};
    }
    return load_from_sum(stored->address);
  }

  Term load_from_sum(Address address) {
    Term sum{0};
    if (address.index) {
      sum = combine(SDT_OP_MULTIPLY, {.step = add_step(*address.index)}, {address.scale});
    }
    if (address.base) sum = combine(SDT_OP_ADD, sum, {.step = add_step(*address.base)});
    address.base = address.index = std::nullopt;
    return combine(SDT_OP_ADD, sum, {.step = add_step(AddressOf{address})}, true);
  }

  Term failure() {
    reader_.fail();
    rest_ = {};
    return {0};
  }

  OperandReader& reader_;
  std::string_view rest_;
  Type type_;
  Computed computed_;
};

}  // namespace

Location parse_att_expression(OperandReader& reader, std::string_view text, Type type) {
  return ExpressionParser(reader, text, type).parse();
}

}  // namespace sdt
