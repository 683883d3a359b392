#include "query/site_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "arch/processor.h"
#include "base/text.h"
#include "query/site_names.h"
#include "value/library_types.h"
#include "value/reading.h"

namespace sdt {
namespace {

using Source = Field::Source;
using Node = FormulaNode::Op;

constexpr const char* kUnseenVector =
    "it is in a floating-point register, which the kernel engine cannot read; the in-process "
    "engine can";

Field field_at(Source source, std::size_t index) {
  return {source, static_cast<std::uint16_t>(index)};
}

std::string why_unreadable(const Argument& argument) {
  if (argument.encoding != Encoding::plain) {
    return "it does not fit 64 bits, or its memory cannot be read";
  }
  if (argument.type.kind == Kind::string) return "";
  return std::holds_alternative<Formula>(argument.location)
             ? "its expression divides by zero, or its memory cannot be read"
             : "its memory cannot be read";
}

bool reads_memory(const Formula& formula) {
  return find_node(formula, Node::load) != nullptr || find_node(formula, Node::text) != nullptr ||
         find_node(formula, Node::symbol) != nullptr;
}

// What another hit gets of a value that an expression goes on with.
std::pair<Formula, TypeRef> as_lent(const TypedValue& whole, const std::string& text,
                                    Wanted wanted) {
  const TypedValue value = unwrapped(whole, text);
  const DataType& type = *value.type;
  const std::optional<Formula> reading = reading_of(value, text);
  const bool is_array = type.form == DataType::Form::array;
  if (!reading)
    return {convert(address_of(value), kAddress),
            pointer_to(is_array ? type.target() : value.type)};
  const Formula lent = wanted == Wanted::pointer ? pointer_behind(*reading) : *reading;
  if (lent->type.kind != Kind::pointer) return {lent, nullptr};
  return {lent, type.form == DataType::Form::pointer ? value.type : pointer_to(char_type())};
}

}  // namespace

Formula input_from(Field field, Type type) {
  return make_formula(
      {.op = Node::input, .type = type, .number = std::uint64_t(field.source) << 16 | field.index});
}

Field field_of(const FormulaNode& input) {
  return field_at(Source(input.number >> 16), input.number & 0xffff);
}

Field SiteValues::find_own(std::string_view name) const {
  const std::size_t count = std::min<std::size_t>(site.args.size(), HIT_MAX_VALUES);
  const auto is_it = [dense = without_spaces(name)](const std::string& text) {
    return !text.empty() && without_spaces(text) == dense;
  };
  for (std::size_t i = 0; recorded != nullptr && i < recorded->values.size(); ++i) {
    const ValueInfo& value = recorded->values[i];
    if (!is_it(value.name) && !is_it(value.expression)) continue;
    if (!value.argument) return field_at(Source::recorded, i);
    if (!site.has_signature) return field_at(Source::argument, *value.argument);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (site.args[i].name == name) return field_at(Source::argument, i);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (is_it(site.args[i].written) && !has_second_reading(site.args[i]))
      return field_at(Source::argument, i);
  }
  const auto position = consume(name, "arg") ? parse_unsigned(name) : std::nullopt;
  if (!position || *position < 1 || *position > count) return {};
  return field_at(Source::argument, *position - 1);
}

// An argument hides `pid` and `tid`, which stay within reach as `$pid` and `$tid`. In a pair it is
// `duration` that hides an argument.
Field SiteValues::find_named(std::string_view name, Role role) const {
  if (consume(name, "start.")) return role == Role::start ? find_own(name) : Field{};
  if (consume(name, "end.")) return role == Role::end ? find_own(name) : Field{};
  const bool is_built_in = consume(name, "$");
  if (name == "duration" && (role == Role::start || role == Role::end)) {
    return {role == Role::end ? Source::duration : Source::absent};
  }
  if (const Field field = find_own(name); !is_built_in && field != Field{}) return field;
  if (site.kind == SiteKind::entry && consume(name, "entry.")) return find_own(name);
  if (name == "pid") return {Source::pid};
  if (name == "tid") return {Source::tid};
  return {};
}

Field SiteValues::add_computed(const std::string& name, const TypedValue& value,
                               const Formula& formula) const {
  ValueInfo info{.name = name, .has_parts = !formula};
  if (formula) {
    info.type = formula->type;
    info.failures = failures_of(formula);
    info.enumerators = unwrapped(value, name).type->enumerators();
    if (formula->op == Node::symbol || formula->op == Node::type_name) {
      info.reading =
          formula->op == Node::symbol ? ValueInfo::Reading::symbol : ValueInfo::Reading::type_name;
      if (analysis != nullptr) info.file = analysis->file();
    }
    const bool has_input = find_node(formula, Node::input) != nullptr;
    info.zero_is_null = formula->op == Node::text && !formula->right && !has_input;
    if (formula->type.kind != Kind::string || formula->op != Node::text) {
      info.why_unreadable = info.failures.size() == 1 && !has_input
                                ? info.failures.front()
                                : "a value that it needs cannot be read";
    }
  }
  computed.push_back({std::move(info), formula, value});
  return field_at(Source::computed, computed.size() - 1);
}

Field SiteValues::evaluate(const std::string& text, Role role,
                           std::optional<Wanted> as_operand) const {
  const auto [entry, is_new] =
      known.try_emplace(fmt::format("{} {}", text, as_operand ? int(*as_operand) : -1));
  if (!is_new) return entry->second;
  try {
    const Expression expression = parse_expression(text);
    SiteNames names(*this, role, expression);
    const TypedValue value = sdt::evaluate(expression, names, as_operand.value_or(Wanted::reading));
    if (as_operand) {
      const auto [formula, type] = as_lent(value, text, *as_operand);
      const Field field = add_computed(text, value, formula);
      computed.back().info.source_type = type;
      computed.back().info.is_operand = true;
      return entry->second = field;
    }
    if (value.type->form == DataType::Form::opaque) {
      throw ValueFault{expression.column,
                       fmt::format("the type of '{}' is {}", text, value.type->spelling()),
                       fmt::format("read it as another, as in *(int32*)&{}", text)};
    }
    entry->second = add_computed(text, value, reading_of(value, text).value_or(Formula{}));
  } catch (const UsageError& error) {
    faults[text] = {error.diagnosis().column, error.diagnosis().cause, error.diagnosis().remedy};
  } catch (ValueFault& fault) {
    if (recorded != nullptr && fault.unknown_name.empty())
      fault.remedy = fmt::format("a recording keeps no types, so record with --show '{}'", text);
    faults[text] = std::move(fault);
  }
  return entry->second;
}

Field SiteValues::find(const std::string& text, Role role) const {
  const Field named = find_named(text, role);
  const Argument* argument = named.source == Source::argument ? &site.args[named.index] : nullptr;
  const bool has_only_parts = argument != nullptr && argument->source &&
                              std::holds_alternative<Unavailable>(argument->location) &&
                              !argument->source->pieces.empty() &&
                              !reading_of(*argument->source, text);
  return named != Field{} && !has_only_parts ? named : evaluate(text, role, std::nullopt);
}

Field SiteValues::find(std::size_t slot, Role role) const {
  const Term& term = lent.terms->all[slot];
  const auto find_as = [&](const std::string& text) {
    return term.as_operand ? evaluate(text, role, term.as_operand) : find(text, role);
  };
  if (role > Role::end) {
    const bool lends = (term.lender == Term::Lender::entry && role == Role::call_entry) ||
                       (term.lender == Term::Lender::during &&
                        (role == Role::during_start || role == Role::during_restart));
    return lends ? find_as(term.lent_name) : Field{};
  }
  if (term.test) return find_named(term.name, role);
  // A part is worked out by itself only for the sake of an end.
  const bool is_needed = !term.as_operand ||
                         (role == Role::start && term.lender == Term::Lender::none) ||
                         (role == Role::start && site.kind == SiteKind::entry);
  if (const Field own = is_needed ? find_as(term.name) : Field{}; own != Field{}) return own;
  if (term.lender == Term::Lender::during && role != Role::end)
    return field_at(Source::during, slot);
  return lent.entry != nullptr && (*lent.entry)[slot] ? field_at(Source::entry, slot) : Field{};
}

const ValueFault* SiteValues::fault(const std::string& text) const {
  const auto found = faults.find(text);
  return found != faults.end() ? &found->second : nullptr;
}

std::vector<Field> SiteValues::arguments() const {
  std::vector<Field> fields;
  if (recorded == nullptr) {
    for (std::size_t i = 0; i < std::min<std::size_t>(site.args.size(), UINT8_MAX); ++i) {
      fields.push_back(field_at(Source::argument, i));
    }
    return fields;
  }
  for (const ValueInfo& value : recorded->values) {
    fields.push_back(value.argument ? field_at(Source::argument, *value.argument)
                                    : field_at(Source::recorded, value.slot));
  }
  return fields;
}

Field SiteValues::text_behind(Field field) const {
  if (field.source != Source::argument) return {};
  const Argument& argument = site.args[field.index];
  if (has_second_reading(argument)) {
    const Formula reading = reading_of(*argument.source, argument.written).value_or(Formula{});
    return add_computed(argument.written, *argument.source, reading);
  }
  const bool is_address =
      argument.source && argument.type.kind == Kind::pointer && obstacle(field).empty();
  const Formula text = is_address ? library_text(*argument.source, argument.name) : Formula{};
  if (!text || as_unavailable(text) != nullptr) return {};
  return add_computed("str(" + argument.name + ")", computed_value(plain_type(kText), text), text);
}

std::vector<Field> SiteValues::parts_of(Field field, bool& is_cut) const {
  const Computed& whole = computed[field.index];
  const Leaves leaves = leaves_of(whole.value, whole.info.name);
  is_cut = leaves.is_cut;
  std::vector<Field> parts;
  for (const auto& [name, value] : leaves.found) {
    parts.push_back(add_computed(name, value, reading_of(value, name).value_or(Formula{})));
  }
  return parts;
}

const ValueInfo* SiteValues::recorded_value(Field field) const {
  if (recorded == nullptr) return nullptr;
  if (field.source == Source::recorded) return &recorded->values[field.index];
  if (field.source != Source::argument) return nullptr;
  const bool is_string = site.args[field.index].type.kind == Kind::string;
  for (const ValueInfo& value : recorded->values) {
    if (value.argument == field.index && (value.type.kind == Kind::string) == is_string) {
      return &value;
    }
  }
  return nullptr;
}

Formula SiteValues::formula(Field field) const {
  if (field.source == Source::computed) return computed[field.index].formula;
  if (field.source != Source::argument || recorded != nullptr) return {};
  const Argument& argument = site.args[field.index];
  const auto* missing = std::get_if<Unavailable>(&argument.location);
  if (missing != nullptr && missing->vector_register) {
    const Processor& processor = host_processor();
    return convert(processor.register_value(processor.first_vector + *missing->vector_register),
                   argument.type);
  }
  const auto* whole = std::get_if<Formula>(&argument.location);
  if (argument.type.kind != Kind::string || missing != nullptr ||
      (whole != nullptr && (*whole)->type.kind == Kind::string)) {
    return value_at(argument.location, argument.type, argument.encoding);
  }
  FormulaNode text{.op = Node::text,
                   .type = argument.type,
                   .left = value_at(argument.location, {Kind::pointer, argument.type.size}),
                   .number = argument.capacity};
  if (field.index < 64 && (type_infos >> field.index & 1) != 0) {
    text.op = Node::type_name;
    text.left = load(plus(text.left, word_size), {Kind::pointer, word_size});  // the second member
  }
  if (const auto index = argument.length_index ? argument.length_index : argument.bound_index) {
    const Argument& length = site.args[*index];
    text.right = value_at(length.type.kind == Kind::integer ? length.location : Location{},
                          length.type, length.encoding);
    if (!argument.length_index) text.op = Node::bounded_text;
  }
  return make_formula(std::move(text));
}

std::string SiteValues::obstacle(Field field) const {
  if (const Formula steps = formula(field)) {
    if (const Unavailable* missing = as_unavailable(steps))
      return missing->reason.empty() ? "its length is not known" : missing->reason;
    if (!sees_vector_registers && find_node(steps, Node::vector_register) != nullptr)
      return kUnseenVector;
    if (!can_see_entry && find_node(steps, Node::entry_register) != nullptr) {
      return "it is known only at the function's entry, which cannot be probed now";
    }
    if (recorded != nullptr &&
        (reads_memory(steps) || find_node(steps, Node::thread_name) != nullptr))
      return "it was not recorded";
  }
  if (field.source != Source::argument || recorded == nullptr) return "";
  const Argument& argument = site.args[field.index];
  if (const auto* missing = std::get_if<Unavailable>(&argument.location); missing != nullptr) {
    return missing->reason;
  }
  if (recorded_value(field) != nullptr) return "";
  const Type held = recorded->site.args[field.index].type;
  return held == argument.type ? "it was not recorded"
                               : fmt::format("it was recorded as a {}", type_name(held));
}

ValueInfo SiteValues::describe_argument(std::size_t index) const {
  const Field field = field_at(Source::argument, index);
  const Argument& argument = site.args[index];
  const ValueInfo* kept = recorded_value(field);
  ValueInfo info = kept != nullptr ? *kept : ValueInfo{};
  if (kept == nullptr || site.has_signature) info.name = argument.name;
  if (info.name == argument.name) info.written = argument.written;
  info.type = argument.type;
  info.argument = index;
  if (kept != nullptr) return info;
  info.is_length = argument.is_length;
  info.why_unreadable = why_unreadable(argument);
  info.failures = failures_of(formula(field));
  if (argument.source && !has_second_reading(argument))
    info.enumerators = unwrapped(*argument.source, argument.name).type->enumerators();
  if (argument.type.kind != Kind::integer) info.enumerators.reset();
  info.zero_is_null = argument.type.kind == Kind::string && !argument.length_index &&
                      (std::holds_alternative<Register>(argument.location) ||
                       std::holds_alternative<Constant>(argument.location));
  if (site.in_function.can_await_return && index > 0) {
    info.why_unreadable = "the function ended in a tail call that cannot be followed, or " +
                          (info.why_unreadable.empty() ? "it is no string" : info.why_unreadable);
    info.zero_is_null = false;
  }
  if (index < 64 && (type_infos >> index & 1) != 0) info.reading = ValueInfo::Reading::type_name;
  return info;
}

ValueInfo SiteValues::describe(Field field) const {
  ValueInfo info;
  if (field.source == Source::argument) info = describe_argument(field.index);
  if (field.source == Source::recorded) info = recorded->values[field.index];
  if (field.source == Source::computed) info = computed[field.index].info;
  if (field.source == Source::pid) info.reading = ValueInfo::Reading::pid;
  if (field.source == Source::tid) info.reading = ValueInfo::Reading::tid;
  if (field.source == Source::stack) info.type.kind = Kind::string;
  if (field.source == Source::truth) info.type.kind = Kind::boolean;
  info.is_duration = field.source == Source::duration;
  if (field.source == Source::entry) {
    info = (*lent.entry)[field.index].value_or(info);
    info.name.insert(0, "entry.");
    info.argument.reset();
    info.written.clear();
    info.zero_is_null = false;
    if (info.why_unreadable.empty()) info.why_unreadable = "no string can be read there";
    info.why_unreadable += ", or the call began before tracing did";
  }
  if (std::string reason = obstacle(field); !reason.empty()) {
    info.why_unreadable = std::move(reason);
    info.zero_is_null = false;
  }
  return info;
}

}  // namespace sdt
