#include "catalog/typed_arguments.h"

#include <algorithm>

#include "code/program.h"
#include "elf/variable_addresses.h"
#include "value/evaluator.h"
#include "value/reading.h"

namespace sdt {
namespace {

using Op = FormulaNode::Op;

// As simply as an argument can say it, so that tracefs can follow.
void take_reading(const Formula& reading, Argument& argument) {
  const bool is_c_string = reading->op == Op::text && !reading->right && reading->number == 0;
  const Formula& held = is_c_string ? reading->left : reading;
  argument.type = reading->type;
  argument.location = location_of(held);
  if (held->op == Op::vector_register) {
    argument.location =
        Unavailable{"it is in a floating-point register, which a probe cannot read", held->number};
  }
}

const Variable* parameter_named(const std::shared_ptr<const Surroundings>& surroundings,
                                const std::string& name) {
  if (!surroundings) return nullptr;
  const auto& locals = surroundings->locals();
  const auto found = std::find_if(locals.begin(), locals.end(),
                                  [&](const Variable& each) { return each.name == name; });
  return found != locals.end() ? &*found : nullptr;
}

// What the prologue has stored at `address`, which is as things stand after it. An optimiser puts a
// constant in place of a parameter that every caller gives the same.
Formula stored_word(const CallFacts& facts, const Address& address, std::uint64_t offset,
                    std::uint64_t size) {
  const PrologueState& prologue = *facts.prologue;
  using Held = PrologueState::Content::Kind;
  const auto number =
      address.base && !address.index ? facts.processor->number_of(*address.base) : std::nullopt;
  const auto base = number ? prologue.frame_address_in(*number) : std::nullopt;
  if (!base) return {};
  const std::int64_t slot = *base + address.displacement + static_cast<std::int64_t>(offset);
  const PrologueState::Content content = prologue.in_frame(slot, static_cast<std::int64_t>(size));
  // Otherwise the parameter has been assigned to.
  const bool is_first = prologue.first_in_frame(slot) == content;
  if (!is_first || content.is_pointee || content.size < size) return {};
  const auto bits = static_cast<std::uint64_t>(content.number);
  if (content.kind == Held::module_address) return module_address(LinkAddr{bits});
  if (content.kind == Held::constant) return constant(bits);
  return content.kind == Held::passed_in_register ? facts.processor->register_value(bits)
                                                  : Formula{};
}

// Unoptimised code has DWARF only for where it stores its parameters.
std::optional<TypedValue> before_prologue(const CallFacts& facts, const TypedValue& stored) {
  const Formula address = address_of(stored);
  const std::uint64_t size = stored.type->size().value_or(0);
  if (address->op != Op::place) return std::nullopt;
  if (const auto* slot = std::get_if<InMemory>(&address->place)) {
    const Formula pointer = stored_word(facts, slot->address, 0, 8);
    return pointer ? std::optional(value_in_memory(stored.type, pointer)) : std::nullopt;
  }
  const auto* held = std::get_if<Register>(&address->place);
  const auto* itself = std::get_if<AddressOf>(&address->place);
  if ((held == nullptr && itself == nullptr) || size > 16) return std::nullopt;
  TypedValue value{stored.type};
  for (std::uint64_t offset = 0; offset < size; offset += 8) {
    const std::uint64_t length = std::min<std::uint64_t>(8, size - offset);
    const Formula word = stored_word(
        facts, itself != nullptr ? itself->address : Address{.base = *held}, offset, length);
    if (word) value.pieces.push_back({word, false, offset, length});
  }
  return !value.pieces.empty() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<Argument> as_argument(const Variable& variable, bool is_of_entry) {
  const bool is_address = is_of_entry && variable.value.type->form == DataType::Form::reference;
  const auto reading =
      is_address ? read_scalar(variable.value) : reading_of(variable.value, variable.name);
  if (!reading) return std::nullopt;
  Argument argument{.name = variable.name, .source = std::make_shared<TypedValue>(variable.value)};
  take_reading(*reading, argument);
  return argument;
}

void set_source(TypedValue value, Argument& argument) {
  if (std::holds_alternative<Unavailable>(argument.location)) {
    const auto better = as_argument({argument.name, value}, true);
    const auto* missing = better ? std::get_if<Unavailable>(&better->location) : nullptr;
    if (better && (missing == nullptr || missing->vector_register)) {
      argument.type = better->type;
      argument.location = better->location;
    }
  }
  argument.source = std::make_shared<TypedValue>(std::move(value));
}

TypedValue passed_value(const Processor& processor, const TypeRef& type, const CallPlace& place,
                        std::int32_t frame_offset, bool has_next_register) {
  if (place.kind == CallPlace::Kind::on_stack) {
    const Formula slot = plus(processor.register_value(processor.stack_pointer),
                              frame_offset + processor.return_address_size + place.number);
    TypedValue value = value_in_memory(type, place.holds_address ? load(slot, kAddress) : slot);
    if (!place.is_whole) value.pieces.front().size = 8;
    return value;
  }
  if (place.holds_address) return value_in_memory(type, processor.register_value(place.number));
  TypedValue value = computed_value(type, processor.register_value(place.number));
  const auto registers = processor.argument_registers;
  const auto first = std::find(registers.begin(), registers.end() - 1, place.number);
  if (has_next_register && first != registers.end() - 1)
    value.pieces.push_back({processor.register_value(first[1]), false, 8, 8});
  // The compiler may have split it in any way.
  if (!place.is_whole && value.pieces.size() == 1) value.pieces.clear();
  return value;
}

void place_by_dwarf(const Program& program, const CallFacts& facts, Site& site) {
  if (!facts.prototype || !facts.prologue || facts.is_go) return;
  const DebugInfo& dwarf = program.debug_info();
  const auto& parameters = facts.prototype->parameters;
  for (std::size_t i = 0; i < std::min(parameters.size(), site.args.size()); ++i) {
    Argument& argument = site.args[i];
    const bool is_placed = !std::holds_alternative<Unavailable>(argument.location) ||
                           (argument.source && !argument.source->pieces.empty());
    if (is_placed || (!facts.is_rust && parameters[i].type.form != PassedType::Form::aggregate))
      continue;
    const auto at_entry = dwarf.surroundings(site.address, DebugInfo::Locals::listed);
    const Variable* listed = parameter_named(at_entry, parameters[i].name);
    if (listed == nullptr) continue;
    std::optional<TypedValue> value = listed->value;
    if (as_unavailable(value->pieces.front().formula) != nullptr) {
      const auto later = dwarf.surroundings(facts.prologue->end, DebugInfo::Locals::all);
      const Variable* stored = parameter_named(later, parameters[i].name);
      value =
          stored != nullptr && facts.is_rust ? before_prologue(facts, stored->value) : std::nullopt;
    }
    set_source(value.value_or(listed->value), argument);
  }
}

}  // namespace sdt
