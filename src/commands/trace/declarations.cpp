#include "commands/trace/declarations.h"

#include <fmt/format.h>

#include <memory>

#include "base/text.h"
#include "catalog/function_arguments.h"
#include "signatures/signatures.h"

namespace sdt {
namespace {

constexpr std::string_view kUndeclared =
    "neither DWARF nor --signatures declares it, so its values are whole registers, and an int of "
    "-8 may show as 4294967288; add a prototype to the file, such as `int f(int fd);`";

PassedType declared_passing(const ProbeParameter& parameter) {
  if (parameter.is_type_info) return passed_scalar({Kind::pointer});
  if (parameter.type) return passed_scalar(*parameter.type);
  return parameter.c_type.starts_with("enum ") ? passed_scalar({Kind::integer, 4, true})
                                               : PassedType{};
}

// With no DWARF, the declaration also says where the values are.
void place_as_declared(const FunctionDeclaration& declared, Machine machine, Site& site) {
  CallFacts facts{.processor = &processor_of(machine), .prototype = Prototype{}};
  for (const ProbeParameter& parameter : declared.parameters) {
    facts.prototype->parameters.push_back({parameter.name, declared_passing(parameter)});
  }
  if (declared.result && declared.result->c_type != "void") {
    facts.prototype->result = declared_passing(*declared.result);
  }
  const Location held = site.in_function.is_go
                            ? Unavailable{"no declaration says where Go has its values"}
                            : site.args.back().location;
  if (site.kind == SiteKind::entry) {
    set_entry_arguments(facts, nullptr, site);
  } else {
    set_exit_arguments(facts, nullptr, site);
  }
  if (!std::holds_alternative<Unavailable>(held)) return;
  for (Argument& argument : site.args) {
    if (!std::holds_alternative<Constant>(argument.location)) argument.location = held;
  }
}

// False, with a warning, where DWARF has another number of arguments.
bool rename_as_declared(const FunctionDeclaration& declared, Site& site) {
  const auto& parameters = declared.parameters;
  Signature signature(site.args.size());
  if (site.kind == SiteKind::exit) {
    if (signature.size() > 1) signature.back().type = declared.result->type;
  } else if (std::min(parameters.size(), kMostFunctionArguments) == signature.size()) {
    for (std::size_t i = 0; i < signature.size(); ++i) {
      signature[i].name = parameters[i].name;
      if (!parameters[i].is_type_info) signature[i].type = parameters[i].type;
    }
  } else {
    site.warnings.push_back(
        fmt::format("its DWARF has {}, unlike its declaration, which is therefore not used",
                    counted(site.args.size(), "argument")));
    return false;
  }
  apply_signature(signature, 8, site);
  return true;
}

void declare_function(const Signatures& signatures, Machine machine, Site& site) {
  const auto declared = signatures.function_of(site);
  if (!declared || (site.kind == SiteKind::exit && !declared->result)) {
    for (Argument& argument : site.args) {
      if (argument.caveat == kRawArguments || argument.caveat == kRawResult) {
        argument.caveat = kUndeclared;
      }
    }
    return;
  }
  if (!site.has_declared_types) {
    place_as_declared(*declared, machine, site);
  } else if (!rename_as_declared(*declared, site)) {
    return;
  }
  for (std::size_t i = 0; site.kind == SiteKind::entry && i < site.args.size(); ++i) {
    const auto length = declared->parameters[i].length_index;
    if (length < site.args.size()) site.args[i].length_index = length;
  }
}

}  // namespace

decltype(PlanOptions::declare) make_declarer(const std::vector<std::string>& paths) {
  const auto signatures = std::make_shared<Signatures>();
  for (const std::string& path : paths) signatures->add(read_provider_file(path));
  return [signatures, has_files = !paths.empty()](const Module& module, Site& site) {
    const bool is_call = site.kind == SiteKind::entry || site.kind == SiteKind::exit;
    const Machine machine = module.file->machine();
    if (has_files && is_call && !site.has_signature) declare_function(*signatures, machine, site);
    const std::uint64_t type_infos = signatures->declare(site, machine.word_size);
    signatures->add_names(site, machine.word_size);
    return type_infos;
  };
}

}  // namespace sdt
