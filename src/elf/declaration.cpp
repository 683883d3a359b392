#include "elf/declaration.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sdt {
namespace {

// GCC keeps 30 bytes of a text, so a longer one is left out with Clang too: a program's names do
// not depend on its compiler.
constexpr std::size_t kLongestArgumentText = 29;

enum class DeclaredKind : std::uint8_t {
  integer,
  boolean,
  floating,
  bytes_view,
  pointer,
  string,
  view,
  bytes,  // the next argument is their number
};

DeclaredKind declared_kind(std::uint32_t code) { return DeclaredKind((code >> 5) & 7); }
std::uint16_t declared_detail(std::uint32_t code) { return (code >> 8) & 0xffff; }
bool is_view(DeclaredKind kind) {
  return kind == DeclaredKind::view || kind == DeclaredKind::bytes_view;
}

bool is_literal(std::string_view text) {
  if (!consume(text, "-")) consume(text, "+");
  return text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) != 0 ||
         text.ends_with('"') || text.ends_with('\'') || text == "true" || text == "false" ||
         text == "nullptr" || text == "__null";
}

// Empty for what makes no name: a literal, or what a library's macro has turned into.
std::string as_written(std::string_view text) {
  if (text.size() > kLongestArgumentText) return "";
  while (text.starts_with('(') && text.find(')') == text.size() - 1) {
    text = trim(text.substr(1, text.size() - 2));
  }
  const bool is_expanded = text.find("__") != text.npos || text == "((void *)0)";
  return is_literal(text) || is_expanded ? "" : std::string(text);
}

// Splits "key@2" into the argument's name and the index of its length.
void name_argument(std::string_view text, Argument& arg, const std::vector<Argument>& args) {
  if (plain_argument_name(text).empty()) {
    const std::string written = as_written(text);
    const auto has_it = [&](const Argument& other) { return other.written == written; };
    if (std::none_of(args.begin(), args.end(), has_it)) arg.written = written;
    return;
  }
  const auto at = text.find('@');
  arg.name = text.substr(0, at);
  if (at == std::string_view::npos || arg.type.kind != Kind::string) return;
  const auto index = parse_unsigned(text.substr(at + 1));
  if (index && *index < args.size() && &args[*index] != &arg) arg.length_index = *index;
}

// None where an operand of `size` bytes cannot be of that kind.
std::optional<Kind> shown_kind(DeclaredKind kind, std::size_t size, std::size_t word_size) {
  const auto when = [](bool fits, Kind shown) {
    return fits ? std::optional(shown) : std::nullopt;
  };
  switch (kind) {
    case DeclaredKind::integer:
      return Kind::integer;
    case DeclaredKind::boolean:
      return Kind::boolean;
    case DeclaredKind::floating:
      return when(size == 4 || size == 8, Kind::floating);
    case DeclaredKind::pointer:
      return when(size == word_size, Kind::pointer);
    default:
      return when(size == word_size, Kind::string);
  }
}

bool fits(const Declaration& declaration, const Site& site, std::size_t word_size) {
  const auto& args = declaration.args;
  const std::size_t views = std::count_if(
      args.begin(), args.end(), [](const auto& arg) { return is_view(declared_kind(arg.code)); });
  if (site.args.size() != args.size() + views) return false;
  for (std::size_t i = 0; i < args.size(); ++i) {
    const DeclaredKind kind = declared_kind(args[i].code);
    if (!shown_kind(kind, site.args[i].type.size, word_size)) return false;
    if (kind == DeclaredKind::bytes && i + 1 == args.size()) return false;
  }
  return true;
}

void tie_to_length(Argument& arg, std::size_t index, Site& site) {
  arg.length_index = index;
  site.args[index].is_length = true;
  site.args[index].name = arg.name.empty() ? "" : arg.name + "_len";
}

void apply_span(const Declaration& declaration, Machine machine, const SymbolLookup& lookup,
                Site& site) {
  SpanHalf half{.is_start = declaration.half == Declaration::Half::start};
  if (!declaration.token.empty()) {
    const auto operands = parse_operands(machine, fmt::format("1@{}", declaration.token), lookup);
    const auto* place =
        operands.size() == 1 ? std::get_if<InMemory>(&operands[0].location) : nullptr;
    if (place != nullptr) half.token = AddressOf{place->address};
  }
  const bool is_named_as_one = site.name.ends_with(half.is_start ? "__start" : "__done");
  if (is_named_as_one && (half.token || (declaration.token.empty() && !site.args.empty()))) {
    site.span = std::move(half);
  } else {
    site.warnings.emplace_back("its note does not say how it pairs, so it is a plain marker");
  }
}

}  // namespace

std::string_view plain_argument_name(std::string_view text) {
  const auto name = text.substr(0, text.find('@'));
  const bool is_plain = is_identifier(name) && !is_literal(name);
  return text.size() <= kLongestArgumentText && is_plain ? text : std::string_view();
}

void apply_declaration(const Declaration& declaration, Machine machine, const SymbolLookup& lookup,
                       Site& site) {
  if (declaration.is_ambiguous || !fits(declaration, site, machine.word_size)) {
    site.warnings.emplace_back(
        "its notes disagree on the arguments' types, so they are shown as plain integers");
    return;
  }

  auto next_length = declaration.args.size();
  for (std::size_t i = 0; i < declaration.args.size(); ++i) {
    const auto& [code, text] = declaration.args[i];
    const DeclaredKind kind = declared_kind(code);
    Argument& arg = site.args[i];
    arg.type.kind = shown_kind(kind, arg.type.size, machine.word_size).value_or(Kind::integer);
    if (!arg.is_length) name_argument(text, arg, site.args);
    if (kind == DeclaredKind::string) arg.capacity = declared_detail(code);
    if (kind == DeclaredKind::integer && declared_detail(code) == 1) {
      arg.type.look = Look::nanoseconds;
    }
    if (kind == DeclaredKind::bytes || kind == DeclaredKind::bytes_view)
      arg.type.look = Look::bytes;
    if (kind == DeclaredKind::bytes) tie_to_length(arg, i + 1, site);
    if (is_view(kind)) tie_to_length(arg, next_length++, site);
  }
  site.has_declared_types = true;
  if (declaration.half != Declaration::Half::none) apply_span(declaration, machine, lookup, site);
}

}  // namespace sdt
