#include "query/filter_tokens.h"

#include <fmt/core.h>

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

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_part(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.' || c == '$';
}

// How much of `text` goes on with a name such as `p->items[2].size()`.
std::size_t name_step(std::string_view text) {
  if (text.starts_with("->") || text.starts_with("()")) return 2;
  if (text.starts_with('[')) return text.find(']') + 1;
  return !text.empty() && is_name_part(text[0]) ? 1 : 0;
}

bool starts_number(std::string_view text) {
  if (!consume(text, "-")) consume(text, "+");
  consume(text, ".");
  return !text.empty() && is_digit(text[0]);
}

long double read_number(std::string_view filter, std::size_t& position) {
  const std::size_t start = position;
  const std::string rest(filter.substr(start));
  char* end = nullptr;
  long double value = std::strtold(rest.c_str(), &end);
  position += end - rest.c_str();
  const std::size_t unit_start = position;
  while (position < filter.size() &&
         (is_name_part(filter[position]) || (filter[position] & 0x80) != 0)) {
    ++position;
  }
  if (const auto unit = filter.substr(unit_start, position - unit_start); !unit.empty()) {
    const auto* known = std::find_if(std::begin(kUnits), std::end(kUnits),
                                     [&](const auto& each) { return each.first == unit; });
    if (known == std::end(kUnits)) {
      throw filter_error(filter, unit_start, fmt::format("'{}' is not a unit", unit),
                         "the units are ns, us, ms, s, min, KiB, MiB and GiB");
    }
    value = std::round(value * known->second);
  }
  if (!std::isfinite(static_cast<double>(value))) {
    throw filter_error(filter, start, "the number is too large", "no argument can hold it");
  }
  return value;
}

char read_escape(std::string_view filter, std::size_t& position) {
  const std::size_t backslash = position - 1;
  const char letter = position < filter.size() ? filter[position++] : '\0';
  if (letter == 'n') return '\n';
  if (letter == 'r') return '\r';
  if (letter == 't') return '\t';
  if (letter == '\\' || letter == '"' || letter == '\'') return letter;
  const std::string_view digits = filter.substr(position, 2);
  if (const auto byte = parse_unsigned(digits, 16); letter == 'x' && byte && digits.size() == 2) {
    position += 2;
    return static_cast<char>(*byte);
  }
  throw filter_error(filter, backslash, "unknown escape",
                     R"(the escapes are \\, \", \', \n, \r, \t and \xNN)");
}

std::string read_string(std::string_view filter, std::size_t& position) {
  const std::size_t start = position;
  const char quote = filter[position++];
  std::string text;
  while (position < filter.size() && filter[position] != quote) {
    const char c = filter[position++];
    text += c == '\\' ? read_escape(filter, position) : c;
  }
  if (position++ == filter.size()) {
    throw filter_error(filter, start, "the string never ends", fmt::format("add a {}", quote));
  }
  if (text.size() > kMaxPatternSize) {
    throw filter_error(filter, start,
                       fmt::format("the string is longer than {} bytes", kMaxPatternSize),
                       "match its beginning with ~ and *");
  }
  return text;
}

FilterToken word_token(std::string_view word, std::size_t column) {
  using Kind = FilterToken::Kind;
  if (word == "and") return {Kind::symbol, "&&", {}, column};
  if (word == "or") return {Kind::symbol, "||", {}, column};
  if (word == "not") return {Kind::symbol, "!", {}, column};
  if (word == "true") return {Kind::literal, word, 1.0L, column};
  if (word == "false") return {Kind::literal, word, 0.0L, column};
  return {Kind::name, word, {}, column};
}

}  // namespace

UsageError filter_error(std::string_view filter, std::size_t column, std::string cause,
                        std::string remedy) {
  return UsageError({.subject = "--where",
                     .cause = std::move(cause),
                     .remedy = std::move(remedy),
                     .quote = std::string(filter),
                     .column = column});
}

FilterToken next_filter_token(std::string_view filter, std::size_t& position) {
  using Kind = FilterToken::Kind;
  position = std::min(filter.find_first_not_of(" \t\r\n", position), filter.size());
  const std::size_t start = position;
  const std::string_view rest = filter.substr(start);
  const auto taken = [&] { return filter.substr(start, position - start); };
  if (rest.empty()) return {Kind::end, {}, {}, start};
  if (starts_number(rest)) {
    const long double number = read_number(filter, position);
    return {Kind::literal, taken(), number, start};
  }
  if (rest[0] == '"' || rest[0] == '\'') {
    std::string text = read_string(filter, position);
    return {Kind::literal, taken(), std::move(text), start};
  }
  if (is_name_part(rest[0])) {
    while (const std::size_t step = name_step(filter.substr(position))) position += step;
    return word_token(taken(), start);
  }
  for (const std::string_view symbol :
       {"&&", "||", "==", "!=", "<=", ">=", "!~", "=~", "<", ">", "~", "&", "!", "(", ")", "="}) {
    if (!rest.starts_with(symbol)) continue;
    position += symbol.size();
    return {Kind::symbol, symbol, {}, start};
  }
  const auto character = rest.substr(0, std::max<std::size_t>(utf8_length(rest), 1));
  throw filter_error(filter, start, fmt::format("unexpected '{}'", character),
                     "a test is NAME OP VALUE, and a string needs straight quotes: path ~ \"/a*\"");
}

}  // namespace sdt
