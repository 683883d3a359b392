#include "dwarf/prototypes.h"

#include <dwarf.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "dwarf/data_types.h"
#include "dwarf/dies.h"
#include "dwarf/types.h"

namespace sdt {
namespace {

using Expression = std::span<const Dwarf_Op>;

constexpr std::size_t kMostParameters = 256;
constexpr Dwarf_Word kLlvmWin64 = 0xc1;
constexpr Dwarf_Word kLlvmSystemV = 0xc2;

std::vector<Dwarf_Die> parameter_dies(Dwarf_Die function) {
  std::vector<Dwarf_Die> parameters;
  for (Dwarf_Die child : child_dies(function)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_formal_parameter) parameters.push_back(child);
    if (tag != DW_TAG_GNU_formal_parameter_pack || parameters.size() > kMostParameters) continue;
    for (const Dwarf_Die& member : child_dies(child)) parameters.push_back(member);
  }
  parameters.resize(std::min(parameters.size(), kMostParameters));
  return parameters;
}

bool has_child(Dwarf_Die parent, int tag) {
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) == tag) return true;
  }
  return false;
}

struct FirstExpression {
  Expression steps;
  LinkAddr from{};
};

// That of the function's start, where GCC gives an empty range to a parameter that is assigned at
// once. Failing that, the earliest.
FirstExpression first_expression(Dwarf_Attribute& location, LinkAddr function) {
  FirstExpression first;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* steps = nullptr;
  std::size_t length = 0;
  for (ptrdiff_t at = 0;
       (at = dwarf_getlocations(&location, at, &base, &start, &end, &steps, &length)) > 0;) {
    if (start == raw(function) || (start < raw(function) && raw(function) < end)) {
      return {{steps, length}, function};
    }
    if (start > raw(function) && (first.steps.empty() || start < raw(first.from))) {
      first = {{steps, length}, LinkAddr{start}};
    }
  }
  return first;
}

// The register, or the address relative to one, that an expression's first step names.
std::optional<StatedLocation> first_step(Expression steps,
                                         const std::optional<StatedLocation>& frame_base) {
  if (steps.empty()) return std::nullopt;
  const unsigned atom = steps[0].atom;
  const auto number = static_cast<std::int64_t>(steps[0].number);
  if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) return StatedLocation{atom - DW_OP_reg0};
  if (number != static_cast<std::int32_t>(number)) return std::nullopt;
  if (atom == DW_OP_regx && number >= 0) return StatedLocation{static_cast<unsigned>(number)};
  if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
    return StatedLocation{atom - DW_OP_breg0, number};
  if (atom == DW_OP_call_frame_cfa) return StatedLocation{StatedLocation::kCallFrame, 0};
  if (atom != DW_OP_fbreg || !frame_base) return std::nullopt;
  return StatedLocation{frame_base->dwarf_register, frame_base->offset.value_or(0) + number};
}

std::optional<StatedLocation> stated_location(Dwarf_Die parameter, LinkAddr start,
                                              const std::optional<StatedLocation>& frame_base) {
  Dwarf_Attribute attribute;
  if (dwarf_attr(&parameter, DW_AT_location, &attribute) == nullptr) return std::nullopt;
  const FirstExpression first = first_expression(attribute, start);
  Expression steps = first.steps;
  auto stated = first_step(steps, frame_base);
  if (!stated) return std::nullopt;
  steps = steps.subspan(1);
  const auto accept = [&](std::initializer_list<unsigned> atoms) {
    const bool is_next =
        !steps.empty() && std::count(atoms.begin(), atoms.end(), steps[0].atom) != 0;
    if (is_next) steps = steps.subspan(1);
    return is_next;
  };
  int loads = 0;
  while (accept({DW_OP_deref, DW_OP_deref_size})) ++loads;
  // Clang cuts a bool down to its one bit in this way.
  bool is_cut = false;
  while (accept({DW_OP_constu, DW_OP_lit1, DW_OP_and, DW_OP_convert})) is_cut = true;
  if (accept({DW_OP_stack_value})) {
    --loads;
  } else if (is_cut) {
    return std::nullopt;
  }
  if (loads > 1 || (loads < 0 && stated->offset != 0)) return std::nullopt;
  if (loads < 0) stated->offset.reset();
  stated->holds_address = loads == 1;
  if (!steps.empty() && steps[0].atom != DW_OP_piece) return std::nullopt;
  if (!steps.empty()) stated->size = steps[0].number;
  const unsigned form = dwarf_whatform(&attribute);
  if (first.from != start) {
    stated->scope = StatedLocation::Scope::later;
    stated->from = first.from;
  } else if (form == DW_FORM_sec_offset || form == DW_FORM_loclistx) {
    const bool has_views = dwarf_hasattr(&parameter, DW_AT_GNU_locviews) != 0;
    stated->scope = has_views ? StatedLocation::Scope::call : StatedLocation::Scope::entry;
  }
  return stated;
}

// Go lists a function's results among its parameters.
bool is_go_result(Dwarf_Die parameter) {
  return flag_attribute(parameter, DW_AT_variable_parameter);
}

// The order and the types come from the declaration, the locations from this copy of the code.
std::vector<FormalParameter> read_parameters(Dwarf_Die function, LinkAddr start, Units& units) {
  std::optional<StatedLocation> frame_base;
  if (Dwarf_Attribute base; dwarf_attr(&function, DW_AT_frame_base, &base) != nullptr) {
    Dwarf_Op* steps = nullptr;
    std::size_t length = 0;
    if (dwarf_getlocation(&base, &steps, &length) == 0 && length == 1) {
      frame_base = first_step({steps, length}, std::nullopt);
    }
  }
  const auto copies = parameter_dies(function);
  auto declared = parameter_dies(abstract_origin(function));
  if (declared.size() < copies.size()) declared = copies;  // GCC may leave a pack there empty
  std::vector<FormalParameter> parameters;
  for (Dwarf_Die die : declared) {
    const auto found = std::find_if(copies.begin(), copies.end(), [&](const Dwarf_Die& candidate) {
      return abstract_origin(candidate).addr == abstract_origin(die).addr;
    });
    // Only some variants of a constructor or destructor take the compiler's extra parameters.
    if (found == copies.end() && !parameters.empty() && flag_attribute(die, DW_AT_artificial)) {
      continue;
    }
    if (is_go_result(die)) continue;
    FormalParameter parameter{.name = std::string(die_name(die)), .is_optimised_out = true};
    if (found != copies.end()) {
      Dwarf_Die copy = *found;
      parameter.is_optimised_out = dwarf_hasattr(&copy, DW_AT_location) == 0;
      parameter.stated = stated_location(copy, start, frame_base);
    }
    parameter.type =
        passed_type_of(units.processor(), die, &units.definitions()).value_or(PassedType{});
    parameter.type.source = data_type_of(units, die);
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

bool is_c(int language) {
  constexpr int kC17 = 0x2c;
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
         language == DW_LANG_C11 || language == kC17;
}

bool is_c_family(int language) {
  constexpr int kCxx17 = 0x2a;
  constexpr int kCxx20 = 0x2b;
  return is_c(language) || language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
         language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
         language == kCxx17 || language == kCxx20;
}

Convention convention_of(Dwarf_Die function, int language, bool is_llvm) {
  const Dwarf_Word stated = number_attribute(function, DW_AT_calling_convention).value_or(0);
  if (!is_c_family(language)) return Convention::other;
  if (stated == kLlvmWin64) return Convention::microsoft;
  if (stated > DW_CC_normal && stated != kLlvmSystemV) return Convention::other;
  return is_llvm ? Convention::usual : Convention::unstated;
}

bool is_before_clang_18(std::string_view producer) {
  constexpr std::string_view kLead = "clang version ";
  const auto at = producer.find(kLead);
  if (at == producer.npos) return false;
  producer.remove_prefix(at + kLead.size());
  return parse_unsigned(take_field(producer, '.')).value_or(18) < 18;
}

// A caller that has seen no prototype passes a float as a double.
void promote_floats(std::vector<FormalParameter>& parameters) {
  for (FormalParameter& parameter : parameters) {
    if (parameter.type.shown_as != Type{Kind::floating, 4}) continue;
    parameter.type = passed_scalar({Kind::floating, 8});
    parameter.stated.reset();
  }
}

}  // namespace

std::optional<Prototype> read_prototype(Units& units, Dwarf_Die unit, Dwarf_Die function,
                                        LinkAddr start) {
  const int language = dwarf_srclang(&unit);
  if (language == DW_LANG_Mips_Assembler) return std::nullopt;  // any assembly: it has no types
  const std::string_view producer = text_attribute(unit, DW_AT_producer);
  const bool is_llvm = producer.find("clang") != producer.npos;
  const Dwarf_Word inlining = number_attribute(function, DW_AT_inline).value_or(0);
  Prototype prototype{
      .parameters = read_parameters(function, start, units),
      .result = passed_type_of(units.processor(), function, &units.definitions()),
      .convention = convention_of(function, language, is_llvm),
      .is_variadic = has_child(abstract_origin(function), DW_TAG_unspecified_parameters),
      .is_also_inlined = inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined,
      .is_by_llvm = is_llvm,
      // Clang describes a function's calls only when it optimises. Others give no such sign.
      .is_optimised_by_llvm =
          is_llvm && (!is_c_family(language) || flag_attribute(function, DW_AT_call_all_calls) ||
                      flag_attribute(function, DW_AT_GNU_all_call_sites)),
      .splits_int128 = is_before_clang_18(producer)};
  if (prototype.result) prototype.result->source = data_type_of(units, function);
  if (language == DW_LANG_Go) {
    const auto dies = parameter_dies(abstract_origin(function));
    const auto result = std::find_if(dies.begin(), dies.end(), is_go_result);
    if (result != dies.end()) prototype.result = {.source = data_type_of(units, *result)};
    return prototype;
  }
  if (flag_attribute(function, DW_AT_prototyped)) return prototype;
  if (is_c(language)) promote_floats(prototype.parameters);
  // With -g1, every function looks like `void f(void)`: only a unit with types is believed.
  if (prototype.parameters.empty() && !prototype.result && !has_child(unit, DW_TAG_base_type)) {
    return std::nullopt;
  }
  return prototype;
}

}  // namespace sdt
