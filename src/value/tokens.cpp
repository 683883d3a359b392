#include "value/tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/text.h"

namespace sdt {
namespace {

constexpr std::pair<std::string_view, long double> kUnits[] = {
    {"ns", 1},     {"us", 1e3L},  {"µs", 1e3L},     {"ms", 1e6L},     {"s", 1e9L},
    {"min", 6e10}, {"KiB", 1024}, {"MiB", 1 << 20}, {"GiB", 1 << 30},
};

UsageError text_error(std::string_view text, std::size_t column, std::string cause,
                      std::string remedy) {
  return UsageError({.cause = std::move(cause),
                     .remedy = std::move(remedy),
                     .quote = std::string(text),
                     .column = column});
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

// How much of `text` goes on with a name such as `shop::limit`.
std::size_t name_step(std::string_view text) {
  if (text.size() > 2 && text.starts_with("::") && is_name_part(text[2])) return 2;
  return !text.empty() && is_name_part(text[0]) ? 1 : 0;
}

bool starts_number(std::string_view text) {
  consume(text, ".");
  return !text.empty() && is_digit(text[0]);
}

long double read_number(std::string_view source, std::size_t& position) {
  const std::size_t start = position;
  const std::string rest(source.substr(start));
  char* end = nullptr;
  long double value = std::strtold(rest.c_str(), &end);
  position += end - rest.c_str();
  const std::size_t unit_start = position;
  while (position < source.size() &&
         (is_name_part(source[position]) || (source[position] & 0x80) != 0)) {
    ++position;
  }
  if (const auto unit = source.substr(unit_start, position - unit_start); !unit.empty()) {
    const auto* known = std::find_if(std::begin(kUnits), std::end(kUnits),
                                     [&](const auto& each) { return each.first == unit; });
    if (known == std::end(kUnits)) {
      throw text_error(source, unit_start, fmt::format("'{}' is not a unit", unit),
                       "the units are ns, us, ms, s, min, KiB, MiB and GiB");
    }
    value = std::round(value * known->second);
  }
  if (!std::isfinite(static_cast<double>(value))) {
    throw text_error(source, start, "the number is too large", "no argument can hold it");
  }
  return value;
}

char read_escape(std::string_view source, std::size_t& position) {
  const std::size_t backslash = position - 1;
  const char letter = position < source.size() ? source[position++] : '\0';
  if (letter == 'n') return '\n';
  if (letter == 'r') return '\r';
  if (letter == 't') return '\t';
  if (letter == '\\' || letter == '"' || letter == '\'') return letter;
  const std::string_view digits = source.substr(position, 2);
  if (const auto byte = parse_unsigned(digits, 16); letter == 'x' && byte && digits.size() == 2) {
    position += 2;
    return static_cast<char>(*byte);
  }
  throw text_error(source, backslash, "unknown escape",
                   R"(the escapes are \\, \", \', \n, \r, \t and \xNN)");
}

std::string read_string(std::string_view source, std::size_t& position) {
  const std::size_t start = position;
  const char quote = source[position++];
  std::string text;
  while (position < source.size() && source[position] != quote) {
    const char c = source[position++];
    text += c == '\\' ? read_escape(source, position) : c;
  }
  if (position++ == source.size()) {
    throw text_error(source, start, "the string never ends", fmt::format("add a {}", quote));
  }
  if (text.size() > kMaxPatternSize) {
    throw text_error(source, start,
                     fmt::format("the string is longer than {} bytes", kMaxPatternSize),
                     "match its beginning with ~ and *");
  }
  return text;
}

ValueToken word_token(std::string_view word, std::size_t column) {
  using Kind = ValueToken::Kind;
  if (word == "and") return {Kind::symbol, "&&", {}, column};
  if (word == "or") return {Kind::symbol, "||", {}, column};
  if (word == "not") return {Kind::symbol, "!", {}, column};
  if (word == "true") return {Kind::literal, word, 1.0L, column};
  if (word == "false") return {Kind::literal, word, 0.0L, column};
  return {Kind::name, word, {}, column};
}

ValueToken read_token(std::string_view source, std::size_t& position) {
  using Kind = ValueToken::Kind;
  position = std::min(source.find_first_not_of(" \t\r\n", position), source.size());
  const std::size_t start = position;
  const std::string_view rest = source.substr(start);
  const auto taken = [&] { return source.substr(start, position - start); };
  if (rest.empty()) return {Kind::end, {}, {}, start};
  if (starts_number(rest)) {
    const long double number = read_number(source, position);
    return {Kind::literal, taken(), number, start};
  }
  if (rest[0] == '"' || rest[0] == '\'') {
    std::string text = read_string(source, position);
    return {Kind::literal, taken(), std::move(text), start};
  }
  if (is_name_part(rest[0])) {
    while (const std::size_t step = name_step(source.substr(position))) position += step;
    return word_token(taken(), start);
  }
  for (const std::string_view symbol :
       {"&&", "||", "==", "!=", "<=", ">=", "!~", "=~", "->", "<", ">", "~", "&",
        "!",  "(",  ")",  "=",  "+",  "-",  "*",  "/",  ".",  ",", "[", "]"}) {
    if (!rest.starts_with(symbol)) continue;
    position += symbol.size();
    return {Kind::symbol, symbol, {}, start};
  }
  const auto character = rest.substr(0, std::max<std::size_t>(utf8_length(rest), 1));
  throw text_error(
      source, start, fmt::format("unexpected '{}'", character),
      "the operators are + - * / and &, and a string needs straight quotes: path ~ \"/a*\"");
}

}  // namespace

ValueToken TokenReader::take() {
  taken_ = position_;
  return std::exchange(next_, read_token(text_, position_));
}

bool TokenReader::accept(std::string_view symbol) {
  if (!is_at(symbol)) return false;
  take();
  return true;
}

UsageError TokenReader::fault_at(std::size_t column, std::string cause, std::string remedy) const {
  return text_error(text_, column, std::move(cause), std::move(remedy));
}

}  // namespace sdt
