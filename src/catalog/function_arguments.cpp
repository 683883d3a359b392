#include "catalog/function_arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace sdt {
namespace {

using Passing = PassedType::Passing;

constexpr std::size_t kMostArguments = 12;
constexpr Type kWholeRegister{Kind::integer, 8, true};
constexpr Type kAddressType{Kind::pointer, 8};
constexpr std::array<std::string_view, 6> kArgumentRegisters{"di", "si", "dx", "cx", "r8", "r9"};
constexpr std::array<std::string_view, 12> kDwarfRegisters{"ax", "dx", "cx", "bx", "si",  "di",
                                                           "bp", "sp", "r8", "r9", "r10", "r11"};
constexpr unsigned kDwarfXmm0 = 17;
constexpr unsigned kVectorRegisters = 8;

Unavailable in_vector_register() {
  return {"it is in a floating-point register, which a probe cannot read"};
}

Unavailable too_wide() { return {"it is a structure or number that does not fit one register"}; }

Unavailable in_other_convention() {
  return {"the function has a calling convention of its own, and no DWARF places this value"};
}

// Hands out registers and stack slots from left to right.
class ArgumentPlacer {
 public:
  explicit ArgumentPlacer(std::int32_t frame_offset) : first_slot_(frame_offset + 8) {}

  // Sets the type that can be shown, and where it is.
  void place(PassedType passed, Argument& argument) {
    if (passed.passing == Passing::reference) passed = passed_scalar(kAddressType);
    argument.type = passed.shown_as.value_or(kWholeRegister);
    is_lost_ |= passed.passing == Passing::unknown;
    if (is_lost_) {
      argument.location = Unavailable{"its type, or that of an argument before it, is not known"};
    } else if (passed.passing != Passing::registers ||
               integers_ + passed.integer_registers > kArgumentRegisters.size() ||
               vectors_ + passed.vector_registers > kVectorRegisters) {
      place_on_stack(passed, argument);
    } else {
      if (passed.integer_registers == 1 && passed.shown_as) {
        argument.location = Register{kArgumentRegisters[integers_]};
      } else if (passed.integer_registers + passed.vector_registers == 0) {
        argument.location = Unavailable{"it is an empty structure"};
      } else {
        argument.location = passed.integer_registers == 0 ? in_vector_register() : too_wide();
      }
      integers_ += passed.integer_registers;
      vectors_ += passed.vector_registers;
    }
  }

 private:
  void place_on_stack(const PassedType& passed, Argument& argument) {
    const std::uint64_t alignment = std::max<std::uint64_t>(passed.alignment, 8);
    stack_ = (stack_ + alignment - 1) / alignment * alignment;
    const Address slot{.displacement = static_cast<std::int64_t>(first_slot_ + stack_),
                       .base = Register{"sp"}};
    stack_ += passed.size;
    if (passed.shown_as) {
      argument.location = InMemory{slot};
    } else {
      argument.type = kAddressType;
      argument.location = AddressOf{slot};
    }
  }

  std::int64_t first_slot_;
  std::uint64_t stack_ = 0;
  std::size_t integers_ = 0;
  std::size_t vectors_ = 0;
  bool is_lost_ = false;
};

// Where DWARF has the parameter at the entry, if that is where a caller can have put it.
std::optional<Location> stated_location(const FormalParameter& parameter, const CallFacts& facts) {
  if (!parameter.dwarf_register || !parameter.type.shown_as ||
      (facts.linkage == Linkage::exported && !parameter.is_register_exact)) {
    return std::nullopt;
  }
  if (*parameter.dwarf_register - kDwarfXmm0 < kVectorRegisters) return in_vector_register();
  if (*parameter.dwarf_register >= kDwarfRegisters.size()) return std::nullopt;
  const std::string_view name = kDwarfRegisters[*parameter.dwarf_register];
  const bool is_usual = std::count(kArgumentRegisters.begin(), kArgumentRegisters.end(), name) != 0;
  if (!is_usual && (!facts.is_go || facts.is_entry_moved)) return std::nullopt;
  return Register{name};
}

bool has_hidden_result(const Prototype& prototype) {
  return prototype.result && (prototype.result->passing == Passing::memory ||
                              prototype.result->passing == Passing::reference);
}

// A signature renames and retypes what DWARF has, and goes on where that ends.
std::vector<FormalParameter> declared_parameters(const CallFacts& facts,
                                                 const Signature* signature) {
  const FormalParameter untyped{.type = passed_scalar(kWholeRegister)};
  std::vector<FormalParameter> parameters;
  if (facts.prototype) {
    parameters = facts.prototype->parameters;
  } else if (signature == nullptr) {
    parameters.resize(kArgumentRegisters.size(), untyped);
  }
  if (signature == nullptr) return parameters;
  parameters.resize(std::max(parameters.size(), signature->size()), untyped);
  for (std::size_t i = 0; i < signature->size(); ++i) {
    const auto& [name, type] = (*signature)[i];
    PassedType& passed = parameters[i].type;
    if (!name.empty()) parameters[i].name = name;
    if (!type) continue;
    const bool is_declared = facts.prototype && i < facts.prototype->parameters.size();
    if (!is_declared || passed.passing == Passing::unknown) {
      passed = passed_scalar(*type);
    } else if (passed.shown_as && type->size <= passed.shown_as->size) {
      passed.shown_as = type;  // a wider type would show bits that the caller never set
    }
  }
  return parameters;
}

void spell_location(Argument& argument) {
  const int size = argument.type.is_signed ? -argument.type.size : argument.type.size;
  if (const auto* held = std::get_if<Register>(&argument.location)) {
    argument.spec = fmt::format("{}@%{}{}", size, held->name[0] == 'r' ? "" : "r", held->name);
  } else if (const auto* stored = std::get_if<InMemory>(&argument.location)) {
    argument.spec = fmt::format("{}@{}(%rsp)", size, stored->address.displacement);
  } else if (const auto* constant = std::get_if<Constant>(&argument.location)) {
    argument.spec = fmt::format("{}@${}", size, static_cast<std::int64_t>(constant->value));
  }
}

Argument returned_value(const CallFacts& facts, std::optional<Type> wanted) {
  PassedType passed = passed_scalar(wanted.value_or(kWholeRegister));
  if (facts.prototype && facts.prototype->result) {
    const PassedType& declared = has_hidden_result(*facts.prototype) ? passed_scalar(kAddressType)
                                                                     : *facts.prototype->result;
    if (!wanted || declared.passing != Passing::unknown) passed = declared;
    if (wanted && passed.shown_as && wanted->size <= passed.shown_as->size)
      passed.shown_as = wanted;
  }
  Argument value{.name = "retval", .type = passed.shown_as.value_or(kWholeRegister)};
  // Other conventions agree with System V's on where a lone number or pointer comes back.
  const bool is_foreign =
      facts.is_go || (facts.prototype && !facts.prototype->follows_convention &&
                      facts.prototype->result && !facts.prototype->result->is_scalar);
  if (is_foreign && !(facts.is_go && wanted)) {
    value.location = in_other_convention();
  } else if (passed.passing == Passing::unknown) {
    value.location = Unavailable{"its type is not known"};
  } else if (facts.linkage == Linkage::clone && !wanted) {
    value.location = Unavailable{"the compiler may have dropped the result of this copy"};
  } else if (facts.may_lack_result && !wanted) {
    value.location = Unavailable{"no caller seems to use it, so the compiler may have dropped it"};
  } else if (passed.integer_registers == 0) {
    value.location = in_vector_register();
  } else {
    value.location = passed.shown_as ? Location(Register{"ax"}) : too_wide();
  }
  return value;
}

}  // namespace

std::vector<Argument> entry_arguments(const CallFacts& facts, const Signature* signature,
                                      std::int32_t frame_offset) {
  const std::vector<FormalParameter> parameters = declared_parameters(facts, signature);
  ArgumentPlacer placer(frame_offset);
  if (Argument hidden; facts.prototype && facts.prototype->result) {
    const PassedType& result = *facts.prototype->result;
    if (result.passing == Passing::unknown) placer.place(result, hidden);
    if (has_hidden_result(*facts.prototype)) placer.place(passed_scalar(kAddressType), hidden);
  }

  std::vector<Argument> arguments(std::min(parameters.size(), kMostArguments));
  const bool is_foreign = facts.is_go || (facts.prototype && !facts.prototype->follows_convention);
  // A function keeps its unused parameter, but LLVM's callers need not pass it.
  const bool skips_unused = facts.prototype && facts.prototype->is_optimised_by_llvm;
  bool deviates = facts.prototype && facts.linkage == Linkage::clone;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const FormalParameter& parameter = parameters[i];
    Argument& argument = arguments[i];
    argument.name = parameter.name;
    placer.place(parameter.type, argument);
    deviates |= facts.linkage == Linkage::local && parameter.is_optimised_out;
    if (const auto stated = stated_location(parameter, facts)) {
      deviates |= *stated != argument.location;
      argument.location = *stated;
    } else if (is_foreign) {
      argument.location = in_other_convention();
    } else if (deviates || (skips_unused && parameter.is_optimised_out)) {
      argument.location = Unavailable{"the compiler may have optimised it out or moved it"};
    }
    spell_location(argument);
  }
  complete_names(arguments);
  return arguments;
}

std::vector<Argument> exit_arguments(const CallFacts& facts, const Signature* signature,
                                     std::int64_t offset, bool is_tail_call) {
  const Parameter* declared = nullptr;
  if (signature != nullptr && !signature->empty() && signature->back().name != "offset") {
    declared = &signature->back();
  }
  std::vector<Argument> arguments{{.name = "offset",
                                   .type = kWholeRegister,
                                   .location = Constant{static_cast<std::uint64_t>(offset)}}};
  if (!facts.prototype || facts.prototype->result || declared != nullptr) {
    Argument& value =
        arguments.emplace_back(returned_value(facts, declared ? declared->type : std::nullopt));
    if (declared != nullptr && !declared->name.empty()) value.name = declared->name;
    if (is_tail_call) value.location = Unavailable{"a tail call: the callee has yet to compute it"};
  }
  std::for_each(arguments.begin(), arguments.end(), spell_location);
  return arguments;
}

}  // namespace sdt
