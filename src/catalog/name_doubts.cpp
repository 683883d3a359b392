#include "catalog/name_doubts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "code/implementations.h"

namespace sdt {
namespace {

// Callers of a specialised copy never pass through the original.
const FunctionName* clone_of(const Program& program, const Function& original,
                             const FunctionName& wanted) {
  for (const Function& function : program.functions().all()) {
    for (const FunctionName& name : function.names) {
      std::string_view suffix = name.name;
      if (consume(suffix, wanted.name) && suffix.starts_with('.') && &function != &original &&
          suffix.find(".cold") == std::string_view::npos && !program.is_cold_part(function)) {
        return &name;
      }
    }
  }
  return nullptr;
}

// Libraries give one function many names: weak ones, old ones, and `__open` or `open64` for `open`.
bool means_another_function(const FunctionName& other, const FunctionName& wanted) {
  if (other.name.starts_with("_Z")) return demangle(other.name) != demangle(wanted.name);
  return !other.is_weak && !wanted.is_weak && other.is_default && !other.name.starts_with('_') &&
         other.name.find(wanted.name) == std::string_view::npos &&
         wanted.name.find(other.name) == std::string_view::npos;
}

const FunctionName* other_user_of(const Program& program, const Function& function,
                                  const FunctionName& wanted) {
  if (!wanted.is_indirect) {
    for (const FunctionName& name : function.names) {
      if (!name.is_indirect && means_another_function(name, wanted)) return &name;
    }
    return nullptr;
  }
  for (const Function& resolver : program.functions().all()) {
    const auto name = std::find_if(resolver.names.begin(), resolver.names.end(),
                                   [](const FunctionName& each) { return each.is_indirect; });
    if (name == resolver.names.end() || !means_another_function(*name, wanted)) continue;
    const auto chosen = find_implementations(program, resolver).functions;
    if (std::find(chosen.begin(), chosen.end(), &function) != chosen.end()) return &*name;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> name_doubts(const Program& program, const Function& function,
                                     const FunctionName& name, bool has_copies) {
  std::vector<std::string> doubts;
  if (const FunctionName* clone = has_copies ? nullptr : clone_of(program, function, name)) {
    doubts.push_back(fmt::format(
        "some calls of {} may go to the compiler's copy {}, which needs a probe of its own",
        demangle(name.name), clone->name));
  }
  if (const FunctionName* other = other_user_of(program, function, name)) {
    doubts.push_back(fmt::format("calls of {} count too: the two functions share their code",
                                 demangle(other->name)));
  }
  return doubts;
}

}  // namespace sdt
