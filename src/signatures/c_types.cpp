#include "signatures/c_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <set>
#include <utility>
#include <vector>

#include "base/text.h"

namespace sdt {
namespace {

constexpr std::pair<std::string_view, std::string_view> kStandardTypes[] = {
    {"int8_t", "int8"},     {"uint8_t", "uint8"},    {"int16_t", "int16"},  {"uint16_t", "uint16"},
    {"int32_t", "int32"},   {"uint32_t", "uint32"},  {"int64_t", "int64"},  {"uint64_t", "uint64"},
    {"intptr_t", "int64"},  {"uintptr_t", "uint64"}, {"ssize_t", "int64"},  {"size_t", "uint64"},
    {"intmax_t", "int64"},  {"uintmax_t", "uint64"}, {"off_t", "int64"},    {"ptrdiff_t", "int64"},
    {"time_t", "int64"},    {"pid_t", "int32"},      {"uid_t", "uint32"},   {"gid_t", "uint32"},
    {"mode_t", "uint32"},   {"u_char", "uint8"},     {"u_short", "uint16"}, {"u_int", "uint32"},
    {"u_long", "uint64"},   {"uchar_t", "uint8"},    {"uint_t", "uint32"},  {"ulong_t", "uint64"},
    {"ushort_t", "uint16"}, {"caddr_t", "ptr"},      {"bool", "bool"},      {"_Bool", "bool"},
    {"string", "str"},
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool is_qualifier(std::string_view word) {
  return is_one_of(word, {"const", "volatile", "restrict", "__restrict", "__restrict__", "register",
                          "__extension__", "userland"});
}

bool is_basic_word(std::string_view word) {
  return is_one_of(
      word, {"void", "char", "short", "int", "long", "signed", "unsigned", "float", "double"});
}

std::optional<Type> basic_type(const std::set<std::string_view>& words) {
  const auto has = [&](std::string_view word) { return words.contains(word); };
  if (has("void") || (has("long") && has("double"))) return std::nullopt;
  if (has("float") || has("double")) return parse_type(has("float") ? "float" : "double");
  const std::uint8_t size = has("char") ? 1 : has("short") ? 2 : has("long") ? 8 : 4;
  return Type{Kind::integer, size, !has("unsigned")};
}

// Takes `name` or `space::name` off the front, and gives its last part.
std::string_view take_type_name(Tokens& tokens) {
  std::string_view name;
  if (tokens.empty() || !is_identifier(tokens[0].text)) return name;
  while (tokens.size() > 2 && tokens[1].text == "::") tokens = tokens.subspan(2);
  name = tokens[0].text;
  tokens = tokens.subspan(1);
  return name;
}

// Of `= 7`, `= 0x10` or `= -1`.
std::optional<std::uint64_t> assigned_number(Tokens tokens) {
  const bool is_negative = tokens.size() == 3 && tokens[1].text == "-";
  if (tokens.size() != (is_negative ? 3 : 2) || tokens[0].text != "=") return std::nullopt;
  std::string_view digits = tokens.back().text;
  const int base = consume(digits, "0x") ? 16 : digits.starts_with('0') ? 8 : 10;
  const auto number = parse_unsigned(digits, base);
  return number && is_negative ? 0 - *number : number;
}

// Takes `{ A, B = 7 }`. A value that is no plain number has no name, nor have those that follow it.
std::shared_ptr<const Enumerators> read_enumerators(Tokens body) {
  Enumerators names;
  std::optional<std::uint64_t> next = 0;
  for (const Tokens each : split_at_commas(body.subspan(1, body.size() - 2))) {
    if (each.empty() || !is_identifier(each[0].text)) continue;
    if (each.size() > 1) next = assigned_number(each.subspan(1));
    if (next) names.emplace((*next)++, each[0].text);
  }
  return std::make_shared<Enumerators>(std::move(names));
}

}  // namespace

CTypes::CTypes(const ProviderSource& source) : source_(source) {
  for (const auto& [name, type] : kStandardTypes) named_[name] = {parse_type(type)};
  named_["type_info"] = {.is_type_info = true};
}

std::optional<CTypes::Meaning> CTypes::read_specifiers(Tokens& tokens) const {
  std::set<std::string_view> words;
  std::optional<Meaning> named;
  while (!tokens.empty()) {
    const std::string_view word = tokens[0].text;
    if (is_qualifier(word) || (is_basic_word(word) && !named)) {
      if (is_basic_word(word)) words.insert(word);
      tokens = tokens.subspan(1);
    } else if (named || !words.empty() || !is_identifier(word)) {
      break;
    } else if (is_one_of(word, {"struct", "union", "enum"})) {
      tokens = tokens.subspan(1);
      const auto known = enums_.find(take_type_name(tokens));
      const std::size_t body =
          !tokens.empty() && tokens[0].text == "{" ? bracket_length(tokens) : 0;
      named = Meaning{};
      if (word == "enum" && known != enums_.end()) named->enumerators = known->second;
      if (word == "enum" && body > 0) named->enumerators = read_enumerators(tokens.first(body));
      tokens = tokens.subspan(body);
    } else {
      // The standard names are unqualified; `std::string` is no D string.
      const std::string_view name = take_type_name(tokens);
      const auto known = name == word || name != "string" ? named_.find(name) : named_.end();
      named = known != named_.end() ? known->second : Meaning{};
    }
  }
  if (words.empty()) return named;
  return Meaning{.type = basic_type(words), .is_char = words.size() == 1 && words.contains("char")};
}

CTypes::Declarator CTypes::read_declarator(Tokens tokens, Meaning meaning) {
  Declarator declarator;
  const auto point_at = [&meaning] {
    const bool is_text = meaning.is_char || meaning.is_type_info;
    meaning = {.type = parse_type(is_text ? "str" : "ptr"),
               .names_type_info = meaning.is_type_info};
  };
  bool is_past_name = false;
  for (std::size_t i = 0; i < tokens.size() && declarator.stray == nullptr; ++i) {
    const std::string_view text = tokens[i].text;
    const bool groups = text == "(" && i + 1 < tokens.size() && tokens[i + 1].text == "*";
    if (is_qualifier(text) || (groups && !is_past_name)) continue;
    if (text == "__attribute__") {
      // It may change the size, as `mode` does.
      if (meaning.type && meaning.type->kind == Kind::integer) meaning = {};
      i += bracket_length(tokens.subspan(i + 1));
    } else if ((text == "*" || text == "&") && !is_past_name) {
      point_at();
    } else if (text == "[" || text == "(") {  // an array or a function is passed as its address
      if (text == "(") meaning = {};
      point_at();
      i += std::max<std::size_t>(bracket_length(tokens.subspan(i)), 1) - 1;
      is_past_name = true;
    } else if (is_identifier(text) && !is_basic_word(text) && !is_past_name) {
      declarator.name = &tokens[i];
      is_past_name = true;
    } else if (text == ")") {
      is_past_name = true;
    } else {
      declarator.stray = &tokens[i];
    }
  }
  declarator.meaning = meaning;
  return declarator;
}

void CTypes::define(Tokens declaration) {
  define_enum(declaration);
  const auto base = read_specifiers(declaration);
  if (!base) return;
  for (const Tokens run : split_at_commas(declaration)) {
    const Declarator declarator = read_declarator(run, *base);
    if (declarator.name == nullptr || declarator.stray != nullptr) continue;
    const std::string_view name = declarator.name->text;
    if (declarator.meaning.type || !named_.contains(name)) named_[name] = declarator.meaning;
  }
}

void CTypes::define_enum(Tokens declaration) {
  if (declaration.size() < 3 || declaration[0].text != "enum" || declaration[2].text != "{") return;
  const std::string_view tag = declaration[1].text;
  enums_[tag] = read_specifiers(declaration).value_or(Meaning{}).enumerators;
}

ProbeParameter CTypes::parameter(Tokens declaration) const {
  Tokens rest = declaration;
  const auto base = read_specifiers(rest);
  const Declarator declarator = read_declarator(rest, base.value_or(Meaning{}));
  if (const Token* stray = base ? declarator.stray : &declaration.front()) {
    throw source_.fault(stray->position, fmt::format("unexpected '{}'", stray->text),
                        "a parameter is a C type and perhaps a name; separate them with commas");
  }
  std::vector<Token> type;
  for (const Token& token : declaration) {
    if (&token != declarator.name) type.push_back(token);
  }
  return {.c_type = spell(type),
          .name = std::string(declarator.name != nullptr ? declarator.name->text : ""),
          .type = declarator.meaning.type,
          .is_type_info = declarator.meaning.names_type_info,
          .enumerators = declarator.meaning.enumerators};
}

std::optional<FunctionDeclaration> CTypes::function(Tokens declaration) const {
  const auto misleads = [](const Token& token) {
    return is_one_of(token.text, {"__int128", "_Complex", "complex", "ms_abi", "__ms_abi__"});
  };
  while (!declaration.empty() && is_one_of(declaration[0].text, {"extern", "static", "inline"})) {
    declaration = declaration.subspan(1);
  }
  const auto opens = [](const Token& token) { return token.text == "("; };
  const Tokens head(declaration.begin(),
                    std::find_if(declaration.begin(), declaration.end(), opens));
  const Tokens rest = declaration.subspan(head.size());
  const std::size_t length = rest.empty() ? 0 : bracket_length(rest);
  if (head.size() < 2 || length < 2 || rest[1].text == "*" ||
      std::any_of(declaration.begin(), declaration.end(), misleads)) {
    return std::nullopt;
  }
  try {
    FunctionDeclaration function{.result = parameter(head)};
    function.name = function.result->name;
    for (const Tokens each : split_at_commas(rest.subspan(1, length - 2))) {
      if (each.empty() || each[0].text.starts_with('.')) break;
      if (each.size() > 1 || each[0].text != "void") function.parameters.push_back(parameter(each));
      if (function.parameters.size() > kMaxParameters) return std::nullopt;
    }
    return function;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace sdt
