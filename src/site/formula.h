// How a value is worked out at a hit: a tree of bounded steps. Operands, DWARF's locations and the
// user's expressions all become one, and query/fetch_steps turns it into a hit program.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hit/operators.h"
#include "site/argument.h"

namespace sdt {

inline constexpr Type kWord{.size = 8};
inline constexpr Type kSignedWord{.size = 8, .is_signed = true};
inline constexpr Type kAddress{Kind::pointer};
inline constexpr Type kText{Kind::string};
inline constexpr Type kRawBytes{Kind::string, 8, false, Look::bytes};
inline constexpr Type kTruth{Kind::boolean, 1};

struct FormulaNode {
  enum class Op : std::uint8_t {
    place,
    vector_register,  // the low bytes of %xmm`number`
    entry_register,   // register `number` when the call began whose return address lies at `left`
    input,            // a value that the question knows by `number`
    load,             // from `left` + `number`
    convert,          // `left`
    operate,          // `left` and `right`, by the sdt_operator `number`
    text,             // at `left`, of `right` bytes; or up to a NUL, and at most `number` if not 0
    bounded_text,     // at `left`, up to a NUL and at most `right` bytes
    type_name,        // the same as a text, which the host demangles
    symbol,           // the name of the address `left`, which the host looks up
    length,           // of the text `left`, as are the next two
    hash,
    shape,
    thread_name,
  };

  Op op = Op::place;
  Type type;
  Formula left;
  Formula right;
  std::uint64_t number = 0;
  Location place;  // never a Formula
  Encoding encoding = Encoding::plain;
  std::string failure;     // what it means to the user when this step fails
  std::size_t weight = 1;  // its nodes, each counted as often as it is used
  bool operator==(const FormulaNode&) const = default;
};

// All of these fold constants, and give an unavailable operand back as their result.
Formula make_formula(FormulaNode node);
Formula constant(std::uint64_t value, Type type = kWord);
Formula unavailable(std::string reason);
Formula value_at(const Location& location, Type type, Encoding encoding = Encoding::plain);
Formula load(const Formula& address, Type type, std::string failure = {},
             Encoding encoding = Encoding::plain);
Formula convert(const Formula& value, Type type);
Formula operate(unsigned op, const Formula& left, const Formula& right, std::string failure = {});
Formula plus(const Formula& value, std::int64_t offset);
Formula is_zero(const Formula& value);
// `value`, which is unavailable where `condition`, a 0 or a 1, is 0.
Formula provided(const Formula& condition, const Formula& value, std::string failure);
Formula either(const Formula& condition, const Formula& if_one, const Formula& if_zero);
Formula text_at(const Formula& address, const Formula& length, Type type = kText);

// Null unless it is one.
const Unavailable* as_unavailable(const Formula& formula);
std::optional<std::uint64_t> as_constant(const Formula& formula);
// The plainest Location that gives it, when read as its type.
Location location_of(const Formula& formula);

// Null if no node has that operation.
const FormulaNode* find_node(const Formula& formula, FormulaNode::Op op);
// Those of its nodes, each once.
std::vector<std::string> failures_of(const Formula& formula);

}  // namespace sdt
