#include "site/formula.h"

#include <algorithm>

#include "base/byte_reader.h"

namespace sdt {
namespace {

using Op = FormulaNode::Op;

// More than a hit program has steps.
constexpr std::size_t kHeaviestFormula = 256;

template <typename Place>
const Place* place_in(const Formula& formula) {
  return formula && formula->op == Op::place ? std::get_if<Place>(&formula->place) : nullptr;
}

// Where the processor could work it out in one operand.
std::optional<Address> as_address(const Formula& formula) {
  if (formula->type.size != 8) return std::nullopt;
  if (const auto* itself = place_in<AddressOf>(formula)) return itself->address;
  const auto* held = place_in<Register>(formula);
  if (held == nullptr || held->width != 8 || held->shift != 0) return std::nullopt;
  return Address{.base = *held};
}

void add_failures(const Formula& formula, std::vector<std::string>& all) {
  if (!formula) return;
  add_failures(formula->left, all);
  add_failures(formula->right, all);
  const std::string& own = formula->failure;
  if (!own.empty() && std::find(all.begin(), all.end(), own) == all.end()) all.push_back(own);
}

}  // namespace

bool Formula::operator==(const Formula& other) const {
  return node == other.node || (node && other.node && *node == *other.node);
}

Formula make_formula(FormulaNode node) {
  for (const Formula& operand : {node.left, node.right}) {
    if (as_unavailable(operand) != nullptr) return value_at(operand->place, node.type);
    node.weight += operand ? operand->weight : 0;
  }
  if (node.weight > kHeaviestFormula) {
    return value_at(Unavailable{"it takes too many steps to work out"}, node.type);
  }
  return {std::make_shared<const FormulaNode>(std::move(node))};
}

Formula constant(std::uint64_t value, Type type) {
  return value_at(Constant{extend(value, type.size, type.is_signed)}, type);
}

Formula unavailable(std::string reason) { return value_at(Unavailable{std::move(reason)}, kWord); }

Formula value_at(const Location& location, Type type, Encoding encoding) {
  if (const auto* formula = std::get_if<Formula>(&location)) return convert(*formula, type);
  return make_formula({.type = type, .place = location, .encoding = encoding});
}

Formula load(const Formula& address, Type type, std::string failure, Encoding encoding) {
  FormulaNode node{.op = Op::load,
                   .type = type,
                   .left = address,
                   .encoding = encoding,
                   .failure = std::move(failure)};
  if (const auto plain = as_address(address)) {
    node.op = Op::place;
    node.left = {};
    node.place = InMemory{*plain};
  } else if (const auto offset = as_constant(address->right);
             offset && address->op == Op::operate && address->number == SDT_OP_ADD) {
    node.left = address->left;
    node.number = *offset;
  }
  return make_formula(std::move(node));
}

Formula convert(const Formula& value, Type type) {
  if (value->type == type) return value;
  if (const auto known = as_constant(value)) return constant(*known, type);
  // Its own step can cut it just as well.
  const bool is_plain =
      value->op == Op::load || value->op == Op::place || value->op == Op::vector_register;
  const bool narrows = type.size <= value->type.size && value->encoding == Encoding::plain;
  if ((is_plain && narrows) || value->type.kind == Kind::string) {
    FormulaNode node = *value.node;
    node.type = type;
    return {std::make_shared<const FormulaNode>(std::move(node))};
  }
  return make_formula({.op = Op::convert, .type = type, .left = value});
}

Formula operate(unsigned op, const Formula& left, const Formula& right, std::string failure) {
  const auto first = as_constant(left);
  const auto second = as_constant(right);
  if (unsigned long long result = 0; first && second) {
    if (sdt_operate(op, *first, *second, &result) != 0) return constant(result);
    return unavailable(failure.empty() ? "it divides by zero" : std::move(failure));
  }
  return make_formula({.op = Op::operate,
                       .type = kWord,
                       .left = left,
                       .right = right,
                       .number = op,
                       .failure = std::move(failure)});
}

Formula plus(const Formula& value, std::int64_t offset) {
  if (offset == 0) return value;
  if (auto address = as_address(value)) {
    address->displacement =
        static_cast<std::int64_t>(address->displacement + std::uint64_t(offset));
    return value_at(AddressOf{*address}, kAddress);
  }
  const auto earlier = as_constant(value->right);
  if (earlier && value->op == Op::operate && value->number == SDT_OP_ADD) {
    return operate(SDT_OP_ADD, value->left, constant(*earlier + offset));
  }
  return operate(SDT_OP_ADD, value, constant(offset));
}

Formula is_zero(const Formula& value) { return operate(SDT_OP_EQUAL, value, constant(0)); }

Formula provided(const Formula& condition, const Formula& value, std::string failure) {
  return convert(operate(SDT_OP_DIVIDE | SDT_OP_UNSIGNED, value, condition, std::move(failure)),
                 value->type);
}

Formula either(const Formula& condition, const Formula& if_one, const Formula& if_zero) {
  return operate(SDT_OP_OR, operate(SDT_OP_MULTIPLY, if_one, condition),
                 operate(SDT_OP_MULTIPLY, if_zero, is_zero(condition)));
}

Formula text_at(const Formula& address, const Formula& length, Type type) {
  return make_formula({.op = Op::text, .type = type, .left = address, .right = length});
}

const Unavailable* as_unavailable(const Formula& formula) { return place_in<Unavailable>(formula); }

std::optional<std::uint64_t> as_constant(const Formula& formula) {
  const auto* known = place_in<Constant>(formula);
  return known != nullptr ? std::optional(known->value) : std::nullopt;
}

Location location_of(const Formula& formula) {
  return formula->op == Op::place && formula->encoding == Encoding::plain ? formula->place
                                                                          : formula;
}

const FormulaNode* find_node(const Formula& formula, FormulaNode::Op op) {
  if (!formula || formula->op == op) return formula.node.get();
  const FormulaNode* found = find_node(formula->left, op);
  return found != nullptr ? found : find_node(formula->right, op);
}

std::vector<std::string> failures_of(const Formula& formula) {
  std::vector<std::string> all;
  add_failures(formula, all);
  return all;
}

}  // namespace sdt
