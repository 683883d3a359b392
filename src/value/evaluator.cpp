#include "value/evaluator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "value/comparisons.h"
#include "value/library_types.h"
#include "value/reading.h"
#include "value/type_names.h"

namespace sdt {
namespace {

using Form = DataType::Form;
using Op = FormulaNode::Op;
using Node = Expression::Kind;

constexpr std::size_t kMembersListed = 40;

[[noreturn]] void refuse(const Expression& at, std::string cause, std::string remedy) {
  throw ValueFault{at.column, std::move(cause), std::move(remedy)};
}

[[noreturn]] void refuse_type(const Expression& at, const Expression& operand,
                              const TypedValue& value, std::string_view needed,
                              std::string remedy = "") {
  refuse(at,
         fmt::format("'{}' has type {}, and this needs {}", operand.text, value.type->spelling(),
                     needed),
         std::move(remedy));
}

TypedValue plain_value(const Formula& formula) {
  return computed_value(plain_type(formula->type), formula);
}

bool is_position(const Expression& expression) {
  std::string_view word =
      expression.kind == Node::name || qualified(expression) ? expression.word : std::string_view();
  return consume(word, "arg") && parse_unsigned(word);
}

class Evaluator {
 public:
  explicit Evaluator(Environment& environment) : environment_(environment) {}

  TypedValue value(const Expression& e, Wanted wanted) {
    if (e.kind == Node::literal) return literal(e);
    if (auto known = environment_.find(e, wanted)) return std::move(*known);
    switch (e.kind) {
      case Node::member:
        return member(e);
      case Node::index:
        return element(e);
      case Node::method:
        return method(e);
      case Node::call:
        return call(e);
      case Node::unary:
        return unary(e);
      case Node::binary:
        return binary(e);
      case Node::comparison:
        return comparison(e);
      case Node::cast:
        return cast(e);
      default:
        if (auto known = environment_.find_in_source(e.word)) return std::move(*known);
        throw ValueFault{.column = e.column, .unknown_name = e.word};
    }
  }

 private:
  static TypedValue literal(const Expression& e) {
    const auto* number = std::get_if<long double>(&e.literal);
    if (number == nullptr || *number != std::floor(*number) || *number < -0x1p63L ||
        *number >= 0x1p64L) {
      refuse(e, "only whole numbers can be part of a value",
             "a filter compares a value with any constant");
    }
    if (*number >= 0x1p63L) return plain_value(constant(static_cast<std::uint64_t>(*number)));
    return plain_value(constant(static_cast<std::int64_t>(*number), kSignedWord));
  }

  TypedValue operand(const Expression& e, std::size_t index = 0) {
    const Expression& part = e.operands[index];
    return unwrapped(value(part, wanted_of_operand(e, index)), part.text);
  }

  // An array or a structure is its address.
  static Formula as_number(const Expression& e, std::size_t index, const TypedValue& value) {
    const DataType& type = *value.type;
    if (type.form == Form::array || type.form == Form::record) return address_of(value);
    if (type.form == Form::pointer) return read_scalar(value);
    if (type.form == Form::scalar && type.scalar.kind != Kind::floating) {
      Formula number =
          type.scalar.kind == Kind::string ? value.pieces.front().formula : read_scalar(value);
      if (number->type.kind != Kind::string || as_unavailable(number) != nullptr) return number;
      if (number->op == Op::text || number->op == Op::bounded_text) return number->left;
    }
    refuse_type(e, e.operands[index], value, "an integer or a pointer");
  }

  Formula number(const Expression& e, std::size_t index = 0) {
    return as_number(e, index, operand(e, index));
  }

  static TypedValue pointee(const TypedValue& pointer, const std::string& written) {
    return unwrapped(value_in_memory(pointer.type->target(), read_scalar(pointer), written),
                     written);
  }

  // Go writes a variable of a package as a member.
  TypedValue member(const Expression& e) {
    std::optional<TypedValue> whole;
    try {
      whole = operand(e);
    } catch (const ValueFault& fault) {
      const bool may_be_package = fault.unknown_name == e.operands[0].text;
      if (auto known =
              may_be_package ? environment_.find_in_source(without_spaces(e.text)) : std::nullopt)
        return *known;
      throw;
    }
    return member_of(e, std::move(*whole));
  }

  static TypedValue member_of(const Expression& e, TypedValue whole) {
    const Expression& owner = e.operands[0];
    for (int depth = 0; depth < 2 && whole.type->form == Form::pointer && whole.type->target();
         ++depth) {
      whole = pointee(whole, owner.text);
    }
    if (whole.type->form != Form::record) {
      refuse_type(
          e, owner, whole, "a structure",
          fmt::format(
              "cast it, as in ((struct NAME*){0})->{1}, or read at an offset, as in *({0}+8)",
              owner.text, e.word));
    }
    std::vector<std::string> names;
    for (auto& [name, part] : members_of(whole)) {
      if (name == e.word) return std::move(part);
      names.push_back(name);
    }
    const std::string type = whole.type->spelling();
    if (!whole.type->size()) {
      refuse(e, fmt::format("{} is only declared in this file's DWARF", type),
             fmt::format("build with -fstandalone-debug, or read at an offset, as in *({}+8)",
                         owner.text));
    }
    const auto near = near_names(e.word, names);
    if (names.size() > kMembersListed)
      names.resize(kMembersListed), names.emplace_back("more, which sdt-list --values shows");
    refuse(e, fmt::format("{} has no member '{}'", type, e.word),
           (near.empty() ? "it has " : "did you mean " + near.front() + "? It has ") +
               (names.empty() ? "none" : join(names, ", ")));
  }

  // Also through a pointer to it, as Rust passes a `&String`.
  static std::optional<Sequence> sequence_in(const TypedValue& whole, const std::string& written) {
    const bool is_indirect = whole.type->form == Form::pointer && whole.type->target();
    return as_sequence(is_indirect ? pointee(whole, written) : whole);
  }

  TypedValue element(const Expression& e) {
    const TypedValue whole = operand(e);
    const std::string& written = e.operands[0].text;
    const Formula index = number(e, 1);
    const bool is_rust_reference = whole.type->name.starts_with('&');
    const auto sequence = is_rust_reference ? sequence_in(whole, written) : as_sequence(whole);
    const bool is_text = whole.type->scalar.kind == Kind::string;
    const TypeRef type = sequence  ? sequence->element
                         : is_text ? char_type()
                                   : whole.type->target();
    const std::uint64_t size = type ? type->size().value_or(0) : 0;
    if (size == 0)
      refuse_type(e, e.operands[0], whole, "an array, or a pointer to a known type",
                  "cast it, as in ((int32*)p)[2]");
    const bool is_array = whole.type->form == Form::array;
    const auto known = as_constant(index);
    if (is_array && known && whole.type->count > 1 && *known >= whole.type->count) {
      refuse(e.operands[1],
             fmt::format("{} has {}", written, counted(whole.type->count, "element")),
             "count them from 0");
    }
    if (is_array && known && *known < UINT32_MAX)
      return part_of(whole, {"", type, 8 * *known * size});
    const Formula start = sequence ? sequence->start : as_number(e, 0, whole);
    Formula address =
        known ? plus(start, static_cast<std::int64_t>(*known * size))
              : operate(SDT_OP_ADD, start, operate(SDT_OP_MULTIPLY, index, constant(size)));
    if (sequence || whole.type->count > 1) {
      const Formula count = sequence ? sequence->count : constant(whole.type->count);
      address = provided(operate(SDT_OP_LESS | SDT_OP_UNSIGNED, index, count), address,
                         fmt::format("{} is past the end of {}", e.operands[1].text, written));
    }
    return value_in_memory(type, address, is_array ? whole.pointer : written);
  }

  TypedValue method(const Expression& e) {
    if (e.word == "size" || e.word == "length" || e.word == "len") return length(e);
    refuse(e, "a probe cannot call a function of the program", "name the member that it returns");
  }

  static Formula as_text(const Expression& e, const TypedValue& whole) {
    const std::string& written = e.operands[0].text;
    const Formula of_library = library_text(whole, written);
    const auto text = of_library ? of_library : reading_of(whole, written);
    if (!text || (*text)->type.kind != Kind::string) {
      refuse_type(e, e.operands[0], whole, "a string",
                  fmt::format("read one there with str({})", written));
    }
    if ((*text)->op == Op::symbol || (*text)->op == Op::type_name) {
      refuse(e, fmt::format("'{}' is known only after the hit", written),
             "show it, group by it, or compare it with a constant");
    }
    return *text;
  }

  TypedValue length(const Expression& e) {
    const TypedValue whole = operand(e);
    if (const auto sequence = sequence_in(whole, e.operands[0].text))
      return plain_value(convert(sequence->count, kWord));
    if (whole.type->count > 0 && !is_char(whole.type->target()))
      return plain_value(constant(whole.type->count));
    const Formula text = as_text(e, whole);
    if (text->op == Op::text && text->right) return plain_value(convert(text->right, kWord));
    return plain_value(make_formula({.op = Op::length,
                                     .type = kWord,
                                     .left = text,
                                     .failure = "the string is longer than --string-size"}));
  }

  TypedValue text(const Expression& e, Type type) {
    const TypedValue whole = operand(e);
    const auto sequence = sequence_in(whole, e.operands[0].text);
    if (e.operands.size() == 2) {
      return plain_value(
          text_at(sequence ? sequence->start : as_number(e, 0, whole), number(e, 1), type));
    }
    if (sequence && sequence->element->size() == 1)
      return plain_value(text_at(sequence->start, sequence->count, type));
    const auto own = reading_of(whole, e.operands[0].text);
    if (own && (*own)->type.kind == Kind::string &&
        (type == kText || (*own)->right || (*own)->op == Op::input)) {
      return plain_value(convert(*own, type));
    }
    const bool is_sized = whole.type->form == Form::array || whole.type->form == Form::record;
    if (type == kRawBytes) {
      if (!is_sized || !whole.type->size())
        refuse(e, "bytes() needs to know how many", "write bytes(P, N)");
      return plain_value(
          text_at(address_of(whole), constant(whole.type->size().value_or(0)), type));
    }
    return plain_value(
        make_formula({.op = Op::text,
                      .type = type,
                      .left = as_number(e, 0, whole),
                      .number = whole.type->count > 1 ? whole.type->size().value_or(0) : 0}));
  }

  TypedValue call(const Expression& e) {
    const std::size_t count = e.operands.size();
    if ((e.word == "str" || e.word == "bytes") && (count == 1 || count == 2))
      return text(e, e.word == "str" ? kText : kRawBytes);
    if (e.word == "len" && count == 1) return length(e);
    if (e.word == "symbol" && count == 1) return plain_value(environment_.as_symbol(number(e)));
    if (e.word == "shape" && count == 1) {
      return plain_value(
          make_formula({.op = Op::shape, .type = kText, .left = as_text(e, operand(e))}));
    }
    refuse(e, fmt::format("there is no function {} of {}", e.word, counted(count, "value")),
           "there are str(P), str(P, N), bytes(P, N), len(S), shape(S) and symbol(P)");
  }

  TypedValue unary(const Expression& e) {
    TypedValue whole = operand(e);
    const Expression& part = e.operands[0];
    if (e.word == "&") return computed_value(pointer_to(whole.type), address_of(whole));
    if (e.word != "*") {
      const unsigned op = e.word == "-" ? SDT_OP_SUBTRACT : SDT_OP_ADD;
      return plain_value(convert(operate(op, constant(0), as_number(e, 0, whole)), kSignedWord));
    }
    // An optional or a reference stands for its value already.
    if (whole.type->form == Form::record || whole.type->scalar.kind == Kind::floating ||
        value(part, Wanted::pointer).type->name.starts_with("optional<")) {
      return whole;
    }
    const TypeRef target = is_position(part) ? nullptr : whole.type->target();
    return value_in_memory(target ? target : plain_type(kSignedWord), as_number(e, 0, whole),
                           part.text);
  }

  TypedValue binary(const Expression& e) {
    const Formula left = number(e, 0);
    const Formula right = number(e, 1);
    const auto is_pointer = [](const Formula& each) { return each->type.kind == Kind::pointer; };
    const bool is_offset =
        (e.word == "+" || e.word == "-") && is_pointer(left) != is_pointer(right);
    const bool is_unsigned = e.word != "-" &&
                             (needs_unsigned(left->type) || needs_unsigned(right->type)) &&
                             (as_constant(left) || !left->type.is_signed) &&
                             (as_constant(right) || !right->type.is_signed);
    Type type = is_offset ? kAddress : is_unsigned ? kWord : kSignedWord;
    const auto is_time = [](const Formula& each) { return each->type.look == Look::nanoseconds; };
    if ((e.word == "+" || e.word == "-") && is_time(left) && is_time(right))
      type.look = Look::nanoseconds;
    if (const auto offset = as_constant(right); offset && e.word == "+") {
      return plain_value(convert(plus(left, static_cast<std::int64_t>(*offset)), type));
    }
    const unsigned op = e.word == "+"   ? SDT_OP_ADD
                        : e.word == "-" ? SDT_OP_SUBTRACT
                        : e.word == "*" ? SDT_OP_MULTIPLY
                        : e.word == "&" ? SDT_OP_AND
                                        : SDT_OP_DIVIDE | (is_unsigned ? SDT_OP_UNSIGNED : 0);
    std::string failure = e.word == "/" ? fmt::format("{} is 0", e.operands[1].text) : "";
    return plain_value(convert(operate(op, left, right, std::move(failure)), type));
  }

  static std::optional<TypedValue> enumerator(const Expression& e, const TypedValue& other) {
    const auto names = e.kind == Node::name ? other.type->enumerators() : nullptr;
    if (!names) return std::nullopt;
    for (const auto& [number, name] : *names) {
      if (name == e.word || e.word.ends_with("::" + name))
        return computed_value(other.type, constant(number));
    }
    return std::nullopt;
  }

  // A name beside an enum is first taken for one of its enumerators, which several enums may have.
  std::pair<TypedValue, TypedValue> sides(const Expression& e) {
    const auto beside = [&](std::size_t index, const TypedValue& other) {
      const Expression& side = e.operands[index];
      const auto own =
          environment_.find(side, Wanted::reading) ? std::nullopt : enumerator(side, other);
      return own ? *own : operand(e, index);
    };
    try {
      const TypedValue left = operand(e, 0);
      return {left, beside(1, left)};
    } catch (const ValueFault& fault) {
      if (fault.unknown_name != e.operands[0].text) throw;
      const auto right = environment_.find(e.operands[1], Wanted::reading);
      const auto left = right ? enumerator(e.operands[0], *right) : std::nullopt;
      if (!left || !right) throw;
      return {*left, *right};
    }
  }

  TypedValue comparison(const Expression& e) {
    const auto [left, right] = sides(e);
    const auto first = reading_of(left, e.operands[0].text);
    const auto second = reading_of(right, e.operands[1].text);
    const auto is_early = [](const auto& side) {
      return side && (*side)->op != Op::symbol && (*side)->op != Op::type_name;
    };
    const auto holds = is_early(first) && is_early(second)
                           ? compare(e.word, first.value_or(Formula{}), second.value_or(Formula{}))
                           : std::nullopt;
    if (holds) return plain_value(*holds);
    refuse(e,
           fmt::format("{} cannot compare a {} with a {}", e.word, left.type->spelling(),
                       right.type->spelling()),
           "compare integers, floats of one size, or strings with == and !=");
  }

  TypedValue cast(const Expression& e) {
    const auto built_in = built_in_type(e.word);
    TypeRef type = built_in ? *built_in : environment_.type(without_type_keywords(e.word));
    if (!type && (!built_in || e.stars == 0)) {
      refuse(e, fmt::format("no type '{}' is known here", e.word),
             "without DWARF there are int8 to int64, uint8 to uint64, char, bool, ptr, float and "
             "double");
    }
    for (int i = 0; i < e.stars; ++i) type = pointer_to(type);
    if (type->form != Form::pointer &&
        (type->form != Form::scalar || type->scalar.kind == Kind::floating)) {
      refuse(e, fmt::format("nothing can be converted to {}", type->spelling()),
             fmt::format("read one through a pointer, as in *({}*)p", e.word));
    }
    const Formula given = number(e);
    return computed_value(
        type, convert(type->scalar.kind == Kind::boolean ? is_zero(is_zero(given)) : given,
                      type->scalar));
  }

  Environment& environment_;
};

}  // namespace

Wanted wanted_of_operand(const Expression& parent, std::size_t index) {
  const bool takes_text =
      parent.kind == Node::comparison || parent.kind == Node::method ||
      (parent.kind == Node::call && (parent.word == "len" || parent.word == "shape"));
  return takes_text || (index > 0 && parent.kind != Node::binary) ? Wanted::reading
                                                                  : Wanted::pointer;
}

Formula pointer_behind(const Formula& reading) {
  const bool ends_at_nul =
      (reading->op == Op::text && !reading->right) || reading->op == Op::bounded_text;
  return ends_at_nul ? convert(reading->left, kAddress) : reading;
}

TypedValue evaluate(const Expression& expression, Environment& environment, Wanted wanted) {
  return Evaluator(environment).value(expression, wanted);
}

}  // namespace sdt
