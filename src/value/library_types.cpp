#include "value/library_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace sdt {
namespace {

using Form = DataType::Form;
using Names = std::initializer_list<std::string_view>;

bool has_name(const DataType& type, Names beginnings) {
  return std::any_of(beginnings.begin(), beginnings.end(),
                     [&](std::string_view each) { return type.name.starts_with(each); });
}

// The outermost of that name and form, however the library nests it.
std::optional<TypedValue> inner_member(const TypedValue& whole, Names names,
                                       std::optional<Form> form = {}) {
  std::deque<TypedValue> pending = {whole};
  for (int seen = 0; !pending.empty() && seen < 200; ++seen, pending.pop_front()) {
    for (const DataType::Member& member : pending.front().type->members()) {
      const bool is_named = std::find(names.begin(), names.end(), member.name) != names.end();
      if (is_named && form.value_or(member.type->form) == member.type->form) {
        const TypeRef target = member.type->target();
        const bool is_deleter = target && target->spelling() == "function";
        if (!is_deleter) return part_of(pending.front(), member);
      }
      if (member.type->form == Form::record) pending.push_back(part_of(pending.front(), member));
    }
  }
  return std::nullopt;
}

std::optional<Sequence> start_and_count(const TypedValue& value, Names start, Names count) {
  const auto pointer = inner_member(value, start, Form::pointer);
  const auto length = inner_member(value, count, Form::scalar);
  if (!pointer || !length) return std::nullopt;
  return Sequence{read_scalar(*pointer), read_scalar(*length), pointer->type->target()};
}

// A short one has its characters where a long one has its pointer.
std::optional<Sequence> libcxx_string(const TypedValue& value) {
  const auto long_form = inner_member(value, {"__l"}, Form::record);
  const auto short_form = inner_member(value, {"__s"}, Form::record);
  if (!long_form || !short_form) return std::nullopt;
  auto text = start_and_count(*long_form, {"__data_"}, {"__size_"});
  const auto inside = inner_member(*short_form, {"__data_"}, Form::array);
  const auto size = inner_member(*short_form, {"__size_"}, Form::scalar);
  if (!text || !inside || !size) return std::nullopt;
  Formula short_size = read_scalar(*size);
  Formula is_long;
  if (const auto flag = inner_member(*short_form, {"__is_long_"})) {
    is_long = read_scalar(*flag);
  } else if (long_form->type->members().front().name == "__cap_") {
    // Before version 15, the flag is the bit of the size that lies in the long form's capacity.
    is_long = operate(SDT_OP_AND, short_size, constant(1));
    short_size = operate(SDT_OP_SHIFT_RIGHT, short_size, constant(1));
  } else {
    is_long = operate(SDT_OP_SHIFT_RIGHT, short_size, constant(7));
  }
  text->start = either(is_long, text->start, address_of(*inside));
  text->count = either(is_long, text->count, short_size);
  return text;
}

// Clang leaves the definition to the library's own DWARF. That namespace stands for a layout that
// cannot change.
std::optional<Sequence> declared_string(const TypedValue& value) {
  if (value.type->enclosing_name() != "__cxx11") {
    const Formula missing = unavailable("its type is only declared; build with -fstandalone-debug");
    return Sequence{missing, missing, char_type()};
  }
  return Sequence{read_scalar(part_of(value, {"", plain_type(kAddress), 0})),
                  read_scalar(part_of(value, {"", plain_type(kWord), 64})), char_type()};
}

std::optional<Sequence> cpp_vector(const TypedValue& value) {
  const auto first = inner_member(value, {"_M_start", "__begin_"}, Form::pointer);
  const auto past = inner_member(value, {"_M_finish", "__end_"}, Form::pointer);
  const TypeRef element = first ? first->type->target() : nullptr;
  const std::uint64_t size = element ? element->size().value_or(0) : 0;
  if (!past || !first || size == 0) return std::nullopt;
  const Formula bytes = operate(SDT_OP_SUBTRACT, read_scalar(*past), read_scalar(*first));
  return Sequence{read_scalar(*first),
                  operate(SDT_OP_DIVIDE | SDT_OP_UNSIGNED, bytes, constant(size)), element};
}

// Its buffer may be typed as bytes.
std::optional<Sequence> rust_vector(const TypedValue& value) {
  auto sequence = start_and_count(value, {"pointer"}, {"len"});
  if (const TypeRef element = value.type->template_argument(); sequence && element)
    sequence->element = element;
  return sequence;
}

std::optional<Sequence> find_sequence(const TypedValue& value) {
  const DataType& type = *value.type;
  if (type.name.starts_with("basic_string<char,")) {
    if (!type.size()) return declared_string(value);
    const auto text = start_and_count(value, {"_M_p"}, {"_M_string_length"});
    return text ? text : libcxx_string(value);
  }
  if (has_name(type, {"basic_string_view<char,", "span<"})) {
    return start_and_count(value, {"_M_str", "_M_ptr", "__data", "__data_"},
                           {"_M_len", "_M_extent_value", "__size", "__size_"});
  }
  if (type.name.starts_with("vector<")) return cpp_vector(value);
  if (type.name == "String" || type.name.starts_with("Vec<")) return rust_vector(value);
  if (has_name(type, {"&", "*const ", "*mut ", "alloc::boxed::Box<"})) {
    return start_and_count(value, {"data_ptr"}, {"length"});
  }
  if (type.name == "string" || type.name.starts_with("[]"))
    return start_and_count(value, {"str", "array"}, {"len"});
  return std::nullopt;
}

std::optional<TypedValue> optional_value(const TypedValue& value, const std::string& written) {
  const auto flag = inner_member(value, {"_M_engaged", "__engaged_"}, Form::scalar);
  auto held = inner_member(value, {"_M_value", "__val_"});
  if (!flag || !held) return std::nullopt;
  const Formula is_held = is_zero(is_zero(read_scalar(*flag)));
  for (ValuePiece& piece : held->pieces) {
    piece.formula = provided(is_held, piece.formula, fmt::format("{} holds no value", written));
  }
  return held;
}

std::optional<TypedValue> unwrap_once(const TypedValue& value, const std::string& written) {
  const DataType& type = *value.type;
  if (type.form == Form::reference && type.target())
    return value_in_memory(type.target(), read_scalar(value), written);
  if (type.form != Form::record) return std::nullopt;
  if (has_name(type, {"unique_ptr<", "shared_ptr<", "weak_ptr<"})) {
    return inner_member(value, {"_M_ptr", "_M_head_impl", "__ptr_", "__value_"}, Form::pointer);
  }
  if (type.name.starts_with("optional<")) return optional_value(value, written);
  if (type.name.starts_with("atomic<")) return inner_member(value, {"_M_i", "_M_p", "__a_value"});
  if (type.name.starts_with("array<")) return inner_member(value, {"_M_elems", "__elems_"});
  return std::nullopt;
}

}  // namespace

bool is_named_as_text(const DataType& type) {
  return type.form == Form::record &&
         (has_name(type,
                   {"basic_string<char,", "basic_string_view<char,", "alloc::boxed::Box<str"}) ||
          type.name == "&str" || type.name == "&mut str" || type.name == "String" ||
          type.name == "string");
}

std::optional<Sequence> as_sequence(const TypedValue& value) {
  if (value.type->form != Form::record) return std::nullopt;
  auto sequence = find_sequence(value);
  if (!sequence || !sequence->element) return std::nullopt;
  sequence->is_text = is_named_as_text(*value.type);
  return sequence;
}

TypedValue unwrapped(TypedValue value, const std::string& written) {
  for (int depth = 0; depth < 8; ++depth) {
    auto inner = unwrap_once(value, written);
    if (!inner) break;
    value = std::move(*inner);
  }
  return value;
}

}  // namespace sdt
