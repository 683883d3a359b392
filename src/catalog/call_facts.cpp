#include "catalog/call_facts.h"

#include <algorithm>

#include "elf/go_functions.h"

namespace sdt {
namespace {

Linkage linkage_of(const Function& function) {
  if (function.names.empty()) return Linkage::local;
  const FunctionName& name = function.names.front();
  for (const std::string_view mark : {".isra.", ".constprop.", ".part.", ".specialized."}) {
    if (name.name.find(mark) != std::string_view::npos) return Linkage::clone;
  }
  return name.is_local ? Linkage::local : Linkage::exported;
}

// Rust's symbols start with _R or, in its older scheme, end with a hash of 16 digits.
bool is_rust_code(const Function& function) {
  if (function.names.empty()) return false;
  std::string_view name = function.names.front().name;
  name = name.substr(0, name.find(".llvm."));
  return name.starts_with("_RN") || name.starts_with("_RI") ||
         (name.starts_with("_ZN") && name.size() > 23 && name.ends_with('E') &&
          name.substr(name.size() - 20, 3) == "17h");
}

class ParameterFinder {
 public:
  ParameterFinder(const Program& program, const Function& function, const CallFacts& facts)
      : program_(program),
        function_(function),
        prototype_(*facts.prototype),
        prologue_(*facts.prologue),
        is_go_(facts.is_go) {
    const auto is_in_register = [](const FormalParameter& each) {
      return each.stated && !each.stated->offset;
    };
    // Unoptimised code stores each argument in its frame before it does anything else.
    const auto& parameters = prototype_.parameters;
    stores_first_ = !prototype_.is_optimised_by_llvm &&
                    std::none_of(parameters.begin(), parameters.end(), is_in_register);
    const auto is_on_stack = [this](const FormalParameter& each) {
      return each.stated && each.stated->dwarf_register == processor_.stack_pointer;
    };
    // LLVM counts from where its prologue leaves the stack pointer, and may move that past a
    // branch.
    if (!prototype_.is_optimised_by_llvm) {
      stack_pointer_ = prologue_.frame_address_in(processor_.stack_pointer);
    } else if (std::any_of(parameters.begin(), parameters.end(), is_on_stack)) {
      stack_pointer_ = program.instructions().resting_stack_pointer(program.code(function));
    }
  }

  [[nodiscard]] Sighting find(const FormalParameter& parameter) const {
    if (!parameter.stated || parameter.type.is_empty()) return {};
    const StatedLocation& stated = *parameter.stated;
    Found found = locate(stated);
    CallPlace& place = found.sighting.place;
    if (place.kind == CallPlace::Kind::in_register && !processor_.carries_arguments(place.number) &&
        !(is_go_ && place.number <= processor_.go_registers.back())) {
      return {};
    }
    // Optimising, LLVM may say that a class is on the stack, where only its address is.
    found.sighting.may_hold_address = prototype_.is_optimised_by_llvm && !place.holds_address &&
                                      place.kind == CallPlace::Kind::on_stack;
    const bool is_on_stack = place.kind == CallPlace::Kind::on_stack;
    const std::uint64_t size = is_on_stack ? stated.size : std::min(found.size, stated.size);
    place.is_whole = place.holds_address || size >= parameter.type.data_size;
    return found.sighting;
  }

 private:
  struct Found {
    Sighting sighting;
    std::uint64_t size = 8;
  };

  [[nodiscard]] Found locate(const StatedLocation& stated) const {
    if (stated.scope == StatedLocation::Scope::later) return traced_back(stated);
    if (!stated.offset) return in_register(stated, false);
    // Go has room in its caller's frame for the arguments that come in registers.
    if (is_go_) return {};
    std::optional<std::int64_t> base;
    if (stated.dwarf_register == StatedLocation::kCallFrame) {
      base = 0;
    } else if (stated.dwarf_register == processor_.stack_pointer) {
      base = stack_pointer_;
    } else if (!processor_.carries_arguments(stated.dwarf_register)) {
      base = prologue_.frame_address_in(stated.dwarf_register);
    }
    if (base) return in_frame(stated, *base + *stated.offset);
    return *stated.offset == 0 && !stated.holds_address ? in_register(stated, true) : Found{};
  }

  // LLVM often starts to describe a parameter only once the prologue has moved it.
  [[nodiscard]] Found traced_back(const StatedLocation& stated) const {
    if (!prototype_.is_by_llvm || stated.from > prologue_.end) return {};
    const PrologueState so_far = read_prologue(program_, function_, stated.from);
    const PrologueState::Content held = so_far.in_register(stated.dwarf_register);
    if (so_far.end != stated.from) return {};
    if (!stated.offset) return copied_from(held, false);
    if (const auto base = so_far.frame_address_in(stated.dwarf_register)) {
      return copied_from(so_far.in_frame(*base + *stated.offset, 1), stated.holds_address);
    }
    return *stated.offset == 0 && !stated.holds_address ? copied_from(held, true) : Found{};
  }

  [[nodiscard]] Found in_register(const StatedLocation& stated, bool holds_address) const {
    const unsigned number = stated.dwarf_register;
    const auto written = prologue_.first_in_register(number);
    if (stated.scope == StatedLocation::Scope::function && written) {
      // It may mean the register as it was before, or as it is after.
      if (processor_.carries_arguments(number) || is_go_) return {};
      const PrologueState::Content last = prologue_.in_register(number);
      Found found = copied_from(last, holds_address);
      found.sighting.is_sure &= last.kind == written->kind && last.number == written->number;
      return found;
    }
    return {{{CallPlace::Kind::in_register, number, holds_address},
             stated.scope == StatedLocation::Scope::call || stores_first_}};
  }

  [[nodiscard]] Found in_frame(const StatedLocation& stated, std::int64_t address) const {
    const auto stored = prologue_.first_in_frame(address);
    if (address >= 0) {
      // Microsoft's convention lends its callees that room for the arguments in registers.
      return {{{CallPlace::Kind::on_stack, address, stated.holds_address}, !stored}};
    }
    return stored ? copied_from(*stored, stated.holds_address) : Found{};
  }

  [[nodiscard]] Found copied_from(const PrologueState::Content& content, bool holds_address) const {
    using Kind = PrologueState::Content::Kind;
    if ((content.kind != Kind::passed_in_register && content.kind != Kind::passed_on_stack) ||
        (content.is_pointee && (holds_address || !stores_first_))) {
      return {};
    }
    const auto kind = content.kind == Kind::passed_on_stack ? CallPlace::Kind::on_stack
                                                            : CallPlace::Kind::in_register;
    return {{{kind, content.number, holds_address || content.is_pointee}, stores_first_},
            content.size};
  }

  const Program& program_;
  const Processor& processor_ = program_.processor();
  const Function& function_;
  const Prototype& prototype_;
  const PrologueState& prologue_;
  bool is_go_;
  bool stores_first_ = false;
  std::optional<std::int64_t> stack_pointer_;
};

}  // namespace

// Go's own code has no entry in .eh_frame, unlike the C that is linked with it.
bool is_go_code(const Program& program, const Function& function) {
  return program.functions().unwind_entries(function).empty() &&
         program.file().find_section(".go.buildinfo") != nullptr;
}

CallFacts read_call_facts(const Program& program, const Function& function) {
  CallFacts facts{.processor = &program.processor(),
                  .prototype = program.debug_info().prototype(function.start),
                  .linkage = linkage_of(function),
                  .is_go = is_go_code(program, function),
                  .is_rust = is_rust_code(function)};
  const bool is_assembly = !function.names.empty() && function.names[0].name.ends_with(".abi0");
  facts.has_go_registers =
      facts.is_go && !is_assembly && passes_go_arguments_in_registers(program.file());
  if (!facts.prototype) return facts;
  facts.prologue = read_prologue(program, function);
  const ParameterFinder finder(program, function, facts);
  for (const FormalParameter& parameter : facts.prototype->parameters) {
    facts.sightings.push_back(finder.find(parameter));
  }
  return facts;
}

}  // namespace sdt
