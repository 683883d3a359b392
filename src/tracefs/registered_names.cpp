#include "tracefs/registered_names.h"

#include <algorithm>

#include "base/text.h"

namespace sdt {
namespace {

constexpr auto npos = std::string_view::npos;

// Where the bracket opens that `text` ends with.
std::size_t opening_bracket(std::string_view text, char open, char close) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    depth += (text[i] == close ? 1 : 0) - (text[i] == open ? 1 : 0);
    if (depth == 0) return text[i] == open ? i : npos;
  }
  return npos;
}

std::string_view without_return_type(std::string_view name) {
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < std::min(name.size(), name.find("operator")); ++i) {
    if (name[i] == '<' || name[i] == '(' || name[i] == '{') ++depth;
    if (name[i] == '>' || name[i] == ')' || name[i] == '}') --depth;
    if (name[i] == ' ' && depth == 0 && name.substr(i + 1, 7) != "const::") start = i + 1;
  }
  return name.substr(start);
}

// Rust ends a path with "::h" and 16 hex digits, which change from build to build.
std::string_view without_rust_hash(std::string_view name) {
  const std::size_t at = name.rfind("::h");
  const bool has_hash =
      at != npos && name.size() - at == 19 && parse_unsigned(name.substr(at + 3), 16);
  return has_hash ? name.substr(0, at) : name;
}

}  // namespace

std::string shortened_function_name(std::string_view demangled) {
  const std::size_t close = demangled.rfind(')');
  if (close == npos || demangled.ends_with(']') || demangled.find("thunk to ") != npos) {
    return std::string(without_rust_hash(demangled));
  }
  std::string name(demangled.substr(0, opening_bracket(demangled.substr(0, close + 1), '(', ')')));
  for (std::size_t tag = 0; (tag = name.find("[abi:")) != npos;) {
    name.erase(tag, name.find(']', tag) - tag + 1);
  }
  std::string_view bare = without_return_type(name);
  consume(bare, "(anonymous namespace)::");
  return std::string(bare);
}

}  // namespace sdt
