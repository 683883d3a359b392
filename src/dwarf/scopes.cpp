#include "dwarf/scopes.h"

#include <dwarf.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "arch/processor.h"
#include "dwarf/call_frames.h"
#include "dwarf/data_types.h"
#include "dwarf/dies.h"
#include "dwarf/global_names.h"
#include "dwarf/lines.h"
#include "dwarf/locations.h"
#include "elf/symbols.h"
#include "elf/variable_addresses.h"

namespace sdt {
namespace {

using Locals = DebugInfo::Locals;

bool is_list(Dwarf_Attribute& location) {
  const unsigned form = dwarf_whatform(&location);
  return form == DW_FORM_sec_offset || form == DW_FORM_loclistx;
}

bool is_static(Dwarf_Die variable) {
  Dwarf_Attribute location;
  Dwarf_Op* steps = nullptr;
  std::size_t length = 0;
  if (dwarf_getlocation(dwarf_attr_integrate(&variable, DW_AT_location, &location), &steps,
                        &length) != 0 ||
      length == 0) {
    return false;
  }
  const unsigned last = steps[length - 1].atom;
  return last == DW_OP_addr || last == DW_OP_addrx || last == DW_OP_GNU_addr_index ||
         last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address;
}

bool is_variable(Dwarf_Die die) {
  const int tag = dwarf_tag(&die);
  return (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable) &&
         dwarf_hasattr(&die, DW_AT_declaration) == 0;
}

void add_variable_dies(Dwarf_Die scope, std::vector<Dwarf_Die>& all, int depth = 0) {
  for (Dwarf_Die child : child_dies(scope)) {
    if (is_variable(child)) all.push_back(child);
    if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && depth == 0) {
      add_variable_dies(child, all, depth + 1);
    }
  }
}

// Those of a copy, in the order of its origin, which alone has the static and the vanished ones.
std::vector<Dwarf_Die> variable_dies(Dwarf_Die scope) {
  std::vector<Dwarf_Die> copies;
  std::vector<Dwarf_Die> all;
  add_variable_dies(scope, copies);
  if (abstract_origin(scope).addr == scope.addr) return copies;
  add_variable_dies(abstract_origin(scope), all);
  for (const Dwarf_Die& copy : copies) {
    const auto origin = std::find_if(all.begin(), all.end(), [&](const Dwarf_Die& each) {
      return each.addr == abstract_origin(copy).addr;
    });
    origin != all.end() ? void(*origin = copy) : all.push_back(copy);
  }
  return all;
}

class DwarfSurroundings final : public Surroundings {
 public:
  DwarfSurroundings(const ElfFile& file, Units& units, Scopes scopes, LinkAddr address,
                    Locals locals, int line)
      : file_(file),
        units_(units.shared_from_this()),
        scopes_(std::move(scopes)),
        address_(address),
        wanted_(locals),
        line_(line) {}

  [[nodiscard]] const std::vector<Variable>& locals() const override {
    if (locals_) return *locals_;
    std::vector<Variable>& all = locals_.emplace();
    if (scopes_.dies.empty()) return all;
    const CodeContext context = context_in_function();
    const int line =
        line_ != 0 ? line_ : line_at(scopes_.unit->die, address_).value_or(SourceLine{}).number;
    std::set<std::string_view> seen;
    for (auto scope = scopes_.dies.rbegin(); scope != scopes_.dies.rend(); ++scope) {
      std::vector<Variable> own;
      for (Dwarf_Die die : variable_dies(*scope)) {
        std::string_view name = die_name(die);
        if (name.empty() || !data_type_of(*units_, die) || !seen.insert(name).second) continue;
        if (name.starts_with("sdt_private_")) continue;  // what SDT_SPAN declares
        if (wanted_ == Locals::statics && !is_static(die)) continue;
        const bool is_parameter = dwarf_tag(&die) == DW_TAG_formal_parameter;
        const auto declared = number_attribute(die, DW_AT_decl_line).value_or(0);
        own.push_back({std::string(name), value_of(die, context), is_parameter,
                       !is_parameter && declared >= static_cast<Dwarf_Word>(line)});
      }
      all.insert(all.begin(), own.begin(), own.end());
      if (is_function_scope(*scope)) break;
    }
    return all;
  }

  [[nodiscard]] std::optional<TypedValue> global(std::string_view name) const override {
    const auto is_value = [this](const NamedDies& dies) {
      return dies.variable || dies.enumeration || thread_local_in(dies);
    };
    const NamedDies near = in_own_unit(name);
    const NamedDies& dies = is_value(near) ? near : find_in_file(*units_, name);
    if (auto value = thread_local_in(dies)) return value;
    if (dies.variable && data_type_of(*units_, *dies.variable)) {
      const Formula none = unavailable("its DWARF is damaged");
      return value_of(*dies.variable, {file_, address_, false, none, none});
    }
    const std::string_view last = name.substr(name.rfind(':') + 1);
    for (const Dwarf_Die& each :
         dies.enumeration ? child_dies(*dies.enumeration) : std::vector<Dwarf_Die>{}) {
      if (die_name(each) != last) continue;
      return computed_value(data_type(*units_, dies.enumeration.value_or(each)),
                            constant(number_attribute(each, DW_AT_const_value).value_or(0)));
    }
    return std::nullopt;
  }

  [[nodiscard]] TypeRef type(std::string_view name) const override {
    auto die = in_own_unit(name).type;
    if (!die) die = find_in_file(*units_, name).type;
    return die ? data_type(*units_, *die) : nullptr;
  }

 private:
  [[nodiscard]] NamedDies in_own_unit(std::string_view name) const {
    return scopes_.unit != nullptr ? find_in_unit(scopes_.unit->contents, name) : NamedDies{};
  }

  // For AArch64, compilers give a thread-local variable no location, so only its symbol has one.
  [[nodiscard]] std::optional<TypedValue> thread_local_in(const NamedDies& dies) const {
    if (dies.variable || !dies.unplaced_variable) return std::nullopt;
    const TypeRef type = data_type_of(*units_, *dies.unplaced_variable);
    const auto symbols = file_.symbols().named(symbol_or_name(*dies.unplaced_variable));
    const auto is_the_one = [&](const Symbol* each) {
      return each->type == STT_TLS && each->address == symbols.front()->address;
    };
    if (!type || symbols.empty() || !std::all_of(symbols.begin(), symbols.end(), is_the_one))
      return std::nullopt;
    return value_in_memory(type, thread_local_address(file_, raw(symbols.front()->address)));
  }

  [[nodiscard]] CodeContext context_in_function() const {
    Dwarf_Die function = scopes_.dies.front();
    FrameState frame = CallFrames(file_).at(address_);
    if (!frame.is_known)
      frame = frame_state(units_->processor(), dwarf_getcfi(units_->handle()), address_);
    const Formula lost = unavailable("the function's frame cannot be found here");
    CodeContext context{
        file_, address_, entry_address(function) == address_,
        frame.base ? plus(units_->processor().register_value(*frame.base), frame.offset) : lost,
        lost};
    if (Dwarf_Attribute base; dwarf_attr(&function, DW_AT_frame_base, &base) != nullptr) {
      const std::vector<ValuePiece> pieces = locate(base, context);
      if (pieces.size() == 1) context.frame_base = pieces[0].formula;
    }
    return context;
  }

  // A line that has code in one of the ranges of a location list, or nothing.
  [[nodiscard]] std::string nearest_line(Dwarf_Attribute location) const {
    std::vector<std::pair<Dwarf_Addr, Dwarf_Addr>> ranges;
    Dwarf_Addr base = 0;
    std::pair<Dwarf_Addr, Dwarf_Addr> range;
    Dwarf_Op* steps = nullptr;
    std::size_t length = 0;
    for (ptrdiff_t at = 0;
         ranges.size() < 1000 && (at = dwarf_getlocations(&location, at, &base, &range.first,
                                                          &range.second, &steps, &length)) > 0;) {
      if (length > 0) ranges.push_back(range);
    }
    const auto here = line_at(scopes_.unit->die, address_);
    const auto near =
        here ? nearest_line_within(scopes_.unit->die,
                                   {here->path, line_ != 0 ? line_ : here->number}, ranges)
             : 0;
    return near != 0
               ? fmt::format("; {}:{} has it", base_name(here.value_or(SourceLine{}).path), near)
               : "";
  }

  [[nodiscard]] TypedValue value_of(Dwarf_Die variable, const CodeContext& context) const {
    TypedValue value{data_type_of(*units_, variable)};
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(&variable, DW_AT_location, &attribute) != nullptr) {
      if (wanted_ == Locals::listed && !is_list(attribute) && !is_static(variable)) {
        return value_in_memory(value.type, unavailable("the function's frame is not set up here"));
      }
      value.pieces = locate(attribute, context);
      if (value.pieces.empty() && is_list(attribute) && scopes_.unit != nullptr) {
        return value_in_memory(value.type,
                               unavailable("it is optimised out here" + nearest_line(attribute)));
      }
    } else if (dwarf_attr_integrate(&variable, DW_AT_const_value, &attribute) != nullptr) {
      value.pieces = constant_pieces(attribute);
    }
    return !value.pieces.empty() ? value
                                 : value_in_memory(value.type, unavailable("it is optimised out"));
  }

  const ElfFile& file_;
  std::shared_ptr<Units> units_;
  Scopes scopes_;
  LinkAddr address_;
  Locals wanted_;
  int line_;
  mutable std::optional<std::vector<Variable>> locals_;
};

}  // namespace

bool is_function_scope(Dwarf_Die scope) { return dwarf_tag(&scope) != DW_TAG_lexical_block; }

Scopes scopes_at(Units& units, LinkAddr address) {
  const auto function = units.function_containing(address);
  if (!function) return {units.unit_at(address)};
  Scopes scopes{function->unit, {function->die}};
  Dwarf_Die die;
  for (int end = dwarf_child(&scopes.dies.back(), &die); end == 0 && scopes.dies.size() < 256;) {
    const int tag = dwarf_tag(&die);
    if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
        dwarf_haspc(&die, raw(address)) > 0) {
      end = dwarf_child(&scopes.dies.emplace_back(die), &die);
    } else {
      end = dwarf_siblingof(&die, &die);
    }
  }
  return scopes;
}

std::shared_ptr<const Surroundings> make_surroundings(const ElfFile& file, Units& units,
                                                      Scopes scopes, LinkAddr address,
                                                      Locals locals, int line) {
  return std::make_shared<DwarfSurroundings>(file, units, std::move(scopes), address, locals, line);
}

SourcePoint make_source_point(const ElfFile& file, Units& units, Scopes scopes, LinkAddr address,
                              int line) {
  const Dwarf_Die function =
      *std::find_if(scopes.dies.rbegin(), scopes.dies.rend(), is_function_scope);
  return {address, entry_address(scopes.dies.front()).value_or(address),
          std::string(symbol_or_name(function)),
          make_surroundings(file, units, std::move(scopes), address, Locals::all, line)};
}

}  // namespace sdt
