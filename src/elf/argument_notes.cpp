#include "elf/argument_notes.h"

#include <algorithm>

#include "base/text.h"

namespace sdt {
namespace {

// A note's type is its format's version in the high half, and what it holds in the low.
constexpr std::uint32_t kKindsNote = 0x10001;
constexpr std::uint32_t kNameNote = 0x10002;
constexpr std::size_t kMostDeclaredArguments = 12;

enum class DeclaredKind : std::uint8_t {
  integer = 0,
  boolean = 1,
  floating = 2,
  pointer = 4,
  string = 5,
  view = 6,
};

DeclaredKind declared_kind(std::uint32_t code) { return DeclaredKind((code >> 5) & 7); }
std::uint16_t declared_capacity(std::uint32_t code) { return (code >> 8) & 0xffff; }

struct SiteKey {
  std::string_view bytes;
  std::string_view provider;
  std::string_view name;
};

SiteKey read_site_key(ByteReader& reader) {
  const auto start = as_text(reader.rest());
  reader.take(8);
  SiteKey key;
  key.provider = reader.c_string();
  key.name = reader.c_string();
  key.bytes = start.substr(0, start.size() - reader.rest().size());
  return key;
}

// The argument's text, where that is a plain name. GCC keeps 30 bytes of it, so a longer name is
// left out with Clang too: a program's names do not depend on its compiler.
std::string_view plain_argument_name(std::string_view text) {
  constexpr std::size_t kLongest = 29;
  text = text.substr(0, text.find('\0'));
  const auto name = text.substr(0, text.find('@'));
  const bool is_literal =
      name == "true" || name == "false" || name == "nullptr" || name == "__null";
  return text.size() <= kLongest && is_identifier(name) && !is_literal ? text : std::string_view();
}

// Splits "key@2" into the argument's name and the index of its length.
void name_argument(std::string_view text, Argument& arg, const std::vector<Argument>& args) {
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
    case DeclaredKind::string:
    case DeclaredKind::view:
      return when(size == word_size, Kind::string);
  }
  return std::nullopt;
}

}  // namespace

ArgumentNotes::ArgumentNotes(const Notes& notes, Machine machine) : machine_(machine) {
  bool is_damaged = notes.is_damaged;
  bool has_newer = false;
  Names names;
  for (const auto& note : notes.notes) {
    if (note.owner != "sdt") continue;
    if (note.type == kNameNote && !read_name(note.description, names)) is_damaged = true;
    if (note.type >> 16 > kKindsNote >> 16) has_newer = true;
  }
  for (const auto& note : notes.notes) {
    if (note.owner != "sdt" || note.type != kKindsNote) continue;
    if (!read_kinds(note.description, names)) is_damaged = true;
  }
  if (is_damaged) {
    warnings_.emplace_back(
        "a note in .note.sdt.args is malformed, so some arguments lack their names and types; "
        "rebuild the file, or give a signature with -e");
  }
  if (has_newer) {
    warnings_.emplace_back(
        "some arguments' names and types are in a newer format; update sdt to read them");
  }
}

bool ArgumentNotes::read_name(Bytes description, Names& names) const {
  ByteReader reader(description, machine_.big_endian);
  const auto key = read_site_key(reader);
  const auto index = reader.number(1);
  if (!reader.ok()) return false;
  const auto name = plain_argument_name(as_text(reader.rest()));
  const auto [entry, is_new] = names.try_emplace({key.bytes, index}, name);
  // Two source files can make the same key; then neither name can be trusted.
  if (!is_new && entry->second != name) entry->second = {};
  return true;
}

bool ArgumentNotes::read_kinds(Bytes description, const Names& names) {
  ByteReader reader(description, machine_.big_endian);
  const LinkAddr address{reader.number(machine_.word_size)};
  const auto key = read_site_key(reader);
  const auto count = reader.rest().size() / 4;
  if (!reader.ok() || reader.rest().size() % 4 != 0 || count > kMostDeclaredArguments) return false;

  Declaration declaration;
  declaration.args.resize(count);
  for (std::size_t index = 0; index < count; ++index) {
    declaration.args[index].code = reader.number(4);
    const auto name = names.find({key.bytes, index});
    if (name != names.end()) declaration.args[index].name = name->second;
  }
  const auto [entry, is_new] = declarations_.try_emplace({address, key.provider, key.name});
  if (is_new) {
    entry->second = std::move(declaration);
  } else {
    fold(entry->second, declaration);
  }
  return true;
}

// Sizes and signs may differ: those come from each site's own stapsdt note.
void ArgumentNotes::fold(Declaration& kept, const Declaration& other) {
  if (kept.args.size() != other.args.size()) kept.is_ambiguous = true;
  for (std::size_t i = 0; i < kept.args.size() && !kept.is_ambiguous; ++i) {
    if (kept.args[i].code >> 5 != other.args[i].code >> 5) kept.is_ambiguous = true;
    if (kept.args[i].name != other.args[i].name) kept.args[i].name = {};
  }
}

bool ArgumentNotes::fits(const Declaration& declaration, const Site& site) const {
  const auto& args = declaration.args;
  const std::size_t views = std::count_if(args.begin(), args.end(), [](const Declared& arg) {
    return declared_kind(arg.code) == DeclaredKind::view;
  });
  if (site.args.size() != args.size() + views) return false;
  for (std::size_t i = 0; i < args.size(); ++i) {
    const auto size = site.args[i].type.size;
    if (!shown_kind(declared_kind(args[i].code), size, machine_.word_size)) return false;
  }
  return true;
}

void ArgumentNotes::apply(LinkAddr recorded, Site& site) const {
  const auto found = declarations_.find({recorded, site.provider, site.name});
  if (found == declarations_.end()) return;
  const auto& declaration = found->second;
  if (declaration.is_ambiguous || !fits(declaration, site)) {
    site.warnings.emplace_back(
        "its notes disagree on the arguments' types, so they are shown as plain integers");
    return;
  }

  auto next_length = declaration.args.size();
  for (std::size_t i = 0; i < declaration.args.size(); ++i) {
    const auto& [code, name] = declaration.args[i];
    auto& arg = site.args[i];
    arg.type.kind =
        shown_kind(declared_kind(code), arg.type.size, machine_.word_size).value_or(Kind::integer);
    name_argument(name, arg, site.args);
    if (declared_kind(code) == DeclaredKind::string) arg.capacity = declared_capacity(code);
    if (declared_kind(code) != DeclaredKind::view) continue;
    arg.length_index = next_length;
    auto& length = site.args[next_length++];
    length.is_length = true;
    length.name = name.empty() ? "" : arg.name + "_len";
  }
  site.has_declared_types = true;
}

}  // namespace sdt
