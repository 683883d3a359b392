#include "catalog/function_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "catalog/go_calls.h"
#include "catalog/typed_arguments.h"

namespace sdt {
namespace {

constexpr Type kWholeRegister{Kind::integer, 8, true};
constexpr Type kAddressType{Kind::pointer, 8};

constexpr std::string_view kRustRegisters =
    "without DWARF, values are read from the registers that C would use, and Rust may use them "
    "otherwise; build with debug information";
constexpr std::string_view kCloneRegisters =
    "without DWARF, values are read from the usual registers, and the compiler has changed the "
    "parameters of this copy; build with -g";
constexpr std::string_view kGoRegisters =
    "without DWARF, values are Go's registers in their order, of which a string takes two and a "
    "slice three; "
    "give their kinds, as in f:entry(name:str, count)";
constexpr std::string_view kRounded = "numbers of more precision than a double are rounded to one";

// In place of its value, which is in memory and has several parts, an argument shows its address.
bool is_shown_by_address(const PassedType& type, const CallPlace& place) {
  if (type.form != PassedType::Form::aggregate) return false;
  if (place.holds_address) return place.is_whole;
  const bool is_one_word = type.shown_as && type.shown_as->size == type.size &&
                           type.passings.front() == Passing{.integers = 1};
  return place.kind == CallPlace::Kind::on_stack && !is_one_word;
}

std::optional<std::string_view> why_unreadable(const Processor& processor, const PassedType& type,
                                               const SettledPlace& settled) {
  const CallPlace& place = settled.place;
  if (type.is_empty()) return "it is an empty structure";
  if (place.kind == CallPlace::Kind::unknown) return settled.doubt;
  if (place.kind == CallPlace::Kind::forgotten)
    return "it is in memory, at an address that the function need not keep";
  if (place.kind == CallPlace::Kind::in_x87 || processor.is_in_vector(place)) {
    if (place.is_whole || type.passings.empty() || type.passings.front().integers == 0) {
      return "it is in a floating-point register, which a probe cannot read";
    }
  }
  if (is_shown_by_address(type, place)) return std::nullopt;
  if (type.passings.empty() || place.kind == CallPlace::Kind::nowhere) {
    return "its type is not known";
  }
  if (!place.is_whole || (!type.shown_as && type.form == PassedType::Form::aggregate)) {
    return "it is a structure or number that does not fit one register";
  }
  if (!type.shown_as) return "it is a kind of number that sdt cannot show";
  if (place.holds_address && place.kind == CallPlace::Kind::on_stack) {
    return "the stack holds only its address";
  }
  return std::nullopt;
}

void spell_location(const Processor& processor, Argument& argument) {
  int size = argument.type.is_signed ? -argument.type.size : argument.type.size;
  if (std::holds_alternative<InMemory>(argument.location) && argument.encoding != Encoding::plain)
    size = argument.encoding == Encoding::binary16 ? 2 : size * 2;
  if (const std::string place = processor.spell(argument.location); !place.empty())
    argument.spec = fmt::format("{}@{}", size, place);
}

Argument argument_at(const Processor& processor, const PassedType& type,
                     const SettledPlace& settled, std::int32_t frame_offset) {
  const CallPlace& place = settled.place;
  const bool by_address = is_shown_by_address(type, place);
  Argument argument{.type = by_address ? kAddressType : type.shown_as.value_or(kWholeRegister)};
  if (const auto reason = why_unreadable(processor, type, settled)) {
    argument.location = Unavailable{std::string(*reason)};
    return argument;
  }
  if (place.kind == CallPlace::Kind::on_stack) {
    const Address slot{.displacement = frame_offset + processor.return_address_size + place.number,
                       .base = Register{"sp"}};
    argument.location =
        by_address && !place.holds_address ? Location(AddressOf{slot}) : InMemory{slot};
  } else if (Register held{processor.register_names[place.number]}; by_address) {
    argument.location = held;
  } else if (place.holds_address) {
    argument.location = InMemory{{.base = held}};
  } else if (type.encoding != Encoding::plain) {
    argument.location = Unavailable{"it is a kind of number that sdt cannot read from a register"};
  } else {
    // The register has other bits above a structure of three bytes, say.
    if (type.size != argument.type.size) held.width = type.data_size;
    argument.location = held;
  }
  if (std::holds_alternative<InMemory>(argument.location) && !by_address) {
    argument.encoding = type.encoding;
    if (type.encoding == Encoding::x87 || type.encoding == Encoding::binary128) {
      argument.caveat = kRounded;
    }
  }
  spell_location(processor, argument);
  return argument;
}

void retype_passed(PassedType& passed, std::optional<Type> wanted) {
  if (!wanted) return;
  if (passed.shown_as != wanted) passed.source.reset();
  if (passed.passings.empty()) {
    passed = passed_scalar(*wanted);
  } else if (passed.shown_as && passed.encoding == Encoding::plain &&
             wanted->size <= passed.shown_as->size) {
    passed.shown_as = wanted;  // a wider type would show bits that the caller never set
  }
}

// A signature renames and retypes what DWARF has, and goes on where that ends.
void apply_to_parameters(const Signature& signature, CallFacts& facts) {
  Prototype& prototype = *facts.prototype;
  auto& parameters = prototype.parameters;
  for (std::size_t i = 0; i < signature.size(); ++i) {
    auto [name, type] = signature[i];
    if (i == parameters.size()) {
      if (prototype.is_variadic && type == Type{Kind::floating, 4}) type = {Kind::floating, 8};
      parameters.push_back({.type = passed_scalar(type.value_or(kWholeRegister))});
    }
    if (!name.empty()) parameters[i].name = name;
    if (i < facts.sightings.size() && facts.sightings[i].place.holds_address) continue;
    retype_passed(parameters[i].type, type);
  }
}

// What is assumed of a function that has no DWARF.
CallFacts with_prototype(const CallFacts& facts) {
  CallFacts assumed = facts;
  if (facts.prototype) return assumed;
  assumed.prototype = {.result = passed_scalar(kWholeRegister)};
  assumed.linkage = Linkage::exported;
  return assumed;
}

std::string_view caveat_without_dwarf(const CallFacts& facts, bool has_type, bool is_result) {
  if (facts.prototype) return {};
  if (facts.is_rust) return kRustRegisters;
  if (facts.linkage == Linkage::clone && !is_result) return kCloneRegisters;
  if (has_type) return {};
  return is_result ? kRawResult : kRawArguments;
}

void add_source(const Processor& processor, const PassedType& type, const CallPlace& place,
                std::int32_t frame_offset, bool is_conventional, Argument& argument) {
  const bool is_placed =
      place.kind == CallPlace::Kind::in_register || place.kind == CallPlace::Kind::on_stack;
  if (!type.source || !is_placed) return;
  const bool has_two_words =
      is_conventional && type.passings == std::vector{Passing{.integers = 2}};
  set_source(passed_value(processor, type.source, place, frame_offset, has_two_words), argument);
}

// DWARF has the types. Where it also places a parameter, it must agree.
void place_in_go(const CallFacts& facts, const Prototype& as_wanted, Site& site) {
  std::vector<TypeRef> types;
  for (const FormalParameter& parameter : facts.prototype->parameters) {
    if (!parameter.type.source) return;
    types.push_back(parameter.type.source);
  }
  std::vector<TypedValue> values = place_go_values(*facts.processor, types, true);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const CallPlace& seen = facts.sightings[i].place;
    const auto is_there = [&](const ValuePiece& each) {
      return each.formula == facts.processor->register_value(seen.number);
    };
    if (seen.kind == CallPlace::Kind::in_register &&
        std::none_of(values[i].pieces.begin(), values[i].pieces.end(), is_there))
      return;
  }
  for (std::size_t i = 0; i < std::min(values.size(), site.args.size()); ++i) {
    const bool is_retyped =
        !as_wanted.parameters[i].type.source && types[i]->form != DataType::Form::record;
    if (!is_retyped) set_source(std::move(values[i]), site.args[i]);
  }
}

bool is_readable_argument(const Argument& argument) {
  return !std::holds_alternative<Unavailable>(argument.location);
}

// In `(retval)`, `(n:int32)` and `(offset, n)` it is clear which one is meant. In `(fd, buf)` not.
const Parameter* result_parameter(const Signature& signature) {
  for (const Parameter& parameter : signature) {
    if (parameter.name == "retval") return &parameter;
  }
  const bool follows_offset =
      signature.size() == 2 && (signature[0].name == "offset" || signature[0].name.empty());
  const bool is_alone = signature.size() == 1 && signature[0].name != "offset";
  return follows_offset || is_alone ? &signature.back() : nullptr;
}

Argument returned_value(const CallFacts& facts, std::optional<Type> wanted, bool is_too_early) {
  CallFacts assumed = with_prototype(facts);
  std::optional<PassedType>& result = assumed.prototype->result;
  if (!result) {
    return {.type = wanted.value_or(kWholeRegister),
            .location = Unavailable{"the function returns nothing"}};
  }
  if (wanted && (!facts.prototype || facts.is_go)) result.emplace();
  retype_passed(*result, wanted);
  // Go returns its first number where C does, but only a signature says that there is one.
  if (facts.is_go && wanted)
    assumed = {.processor = facts.processor, .prototype = Prototype{.result = *result}};
  SettledPlace settled = lay_out_call(assumed).result;
  if (is_too_early) {
    settled = {{}, "a tail call: the callee has yet to compute it"};
  } else if (facts.linkage == Linkage::clone && !wanted) {
    settled = {{}, "the compiler may have dropped the result of this copy"};
  } else if (facts.may_lack_result && !wanted) {
    settled = {{}, "no caller seems to use it, so the compiler may have dropped it"};
  }
  Argument value = argument_at(*facts.processor, *assumed.prototype->result, settled, 0);
  const TypeRef type =
      facts.prototype && facts.prototype->result ? facts.prototype->result->source : nullptr;
  if (facts.has_go_registers && !is_too_early && wanted.value_or(kWord).kind == Kind::string) {
    return place_go_signature(*facts.processor, {{"retval", wanted}}).front();
  }
  if (facts.has_go_registers && type && !wanted && !is_too_early) {
    set_source(place_go_values(*facts.processor, {type}, false).front(), value);
  } else if (!facts.is_go) {
    add_source(*facts.processor, *assumed.prototype->result, settled.place, 0, false, value);
  }
  if (!facts.prototype && is_readable_argument(value)) {
    value.caveat = caveat_without_dwarf(facts, wanted.has_value(), true);
  }
  return value;
}

}  // namespace

void set_entry_arguments(const CallFacts& facts, const Signature* signature, Site& site) {
  const bool is_at_go_start = facts.has_go_registers && site.address == site.in_function.start;
  CallFacts assumed = with_prototype(facts);
  Prototype& prototype = *assumed.prototype;
  const std::size_t declared = prototype.parameters.size();
  const Signature registers(facts.prototype ? 0 : facts.processor->argument_registers.size());
  const Signature& given = signature != nullptr ? *signature : registers;
  apply_to_parameters(given, assumed);
  if (const std::size_t count = prototype.parameters.size(); count > kMostFunctionArguments) {
    site.warnings.push_back(fmt::format("it has {} arguments, and only the first {} can be read",
                                        count, kMostFunctionArguments));
    prototype.parameters.resize(std::min(count, std::max(declared, kMostFunctionArguments)));
  }

  CallLayout layout = lay_out_call(assumed);
  site.args.clear();
  for (std::size_t i = 0; i < std::min(layout.arguments.size(), kMostFunctionArguments); ++i) {
    SettledPlace& settled = layout.arguments[i];
    if (facts.prototype && i >= declared && !prototype.is_variadic) {
      settled = {{}, "the signature names more arguments than the function has"};
    } else if (facts.is_go && site.address != site.in_function.start) {
      settled = {{}, "the probe stands past instructions that may change Go's registers"};
    }
    const FormalParameter& parameter = prototype.parameters[i];
    Argument& argument = site.args.emplace_back(
        argument_at(*facts.processor, parameter.type, settled, site.in_function.frame_offset));
    argument.name = parameter.name;
    if (!facts.is_go) {
      const bool is_conventional = facts.linkage == Linkage::exported &&
                                   prototype.convention != Convention::other &&
                                   prototype.convention != Convention::microsoft;
      add_source(*facts.processor, parameter.type, settled.place, site.in_function.frame_offset,
                 is_conventional, argument);
    }
    if (!facts.prototype && is_readable_argument(argument)) {
      argument.caveat = caveat_without_dwarf(facts, given[i].type.has_value(), false);
    }
  }
  if (is_at_go_start && facts.prototype) place_in_go(facts, prototype, site);
  if (is_at_go_start && !facts.prototype) {
    site.args = place_go_signature(
        *facts.processor,
        {given.begin(), given.begin() + static_cast<std::ptrdiff_t>(site.args.size())});
    for (Argument& argument : site.args) argument.caveat = signature == nullptr ? kGoRegisters : "";
  }
  for (Argument& argument : site.args) {
    if (argument.spec.empty()) spell_location(*facts.processor, argument);
  }
  complete_names(site.args);
  bound_by_lengths(site.args);
  site.has_signature = signature != nullptr;
  site.has_declared_types = facts.prototype || site.has_signature;
}

void set_exit_arguments(const CallFacts& facts, const Signature* signature, Site& site) {
  site.has_signature = signature != nullptr;
  site.has_declared_types = facts.prototype || site.has_signature;
  site.args = {{.name = "offset",
                .type = kWholeRegister,
                .location = Constant{site.address - site.in_function.start}}};
  spell_location(*facts.processor, site.args[0]);
  const Parameter* declared = signature != nullptr ? result_parameter(*signature) : nullptr;
  if (!facts.prototype || facts.prototype->result || declared != nullptr) {
    Argument& value = site.args.emplace_back(
        returned_value(facts, declared != nullptr ? declared->type : std::nullopt,
                       site.in_function.is_tail_call && !site.in_function.can_await_return));
    value.name = declared != nullptr && !declared->name.empty() ? declared->name : "retval";
  }
  if (signature == nullptr) return;
  for (const Parameter& other : *signature) {
    if (&other == declared || other.name.empty() || other.name == "offset") continue;
    site.warnings.push_back(fmt::format(
        "its signature names {}, and a return has only offset and retval; read a parameter at the "
        "entry, and join the two with --latency",
        other.name));
    break;
  }
}

}  // namespace sdt
