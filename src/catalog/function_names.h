// The function field of a description -> the function bodies that it means.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "code/program.h"

namespace sdt {

struct NamedFunction {
  const Function* function = nullptr;
  std::string name;  // demangled: the one of its names that matched
  std::string body;  // tells it from others of that name
  std::vector<std::string> warnings;
  // An IFUNC whose implementations are not known; `function` is then its resolver.
  bool is_unresolved = false;
  std::string short_name;
};

// By address, each function once. A cold part is not a function. `with_copies` adds those such as
// `f.isra.0`, under the name of `f`.
std::vector<NamedFunction> find_functions(const Program& program, std::string_view pattern,
                                          bool with_copies = false);

// Whether the pattern matches a symbol in any of its spellings.
bool names_function(std::string_view pattern, std::string_view symbol);

// Each name as a user would write it, to offer when nothing matches.
std::vector<std::string> plain_function_names(const Program& program);

// "sub_4a10", which any function answers to.
std::string address_name(const Function& function);

}  // namespace sdt
