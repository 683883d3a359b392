#include "report/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"

namespace sdt {
namespace {

void append_digits(std::string& out, auto value, int base) {
  std::array<char, 24> digits;
  const char* const end = std::to_chars(digits.begin(), digits.end(), value, base).ptr;
  out.append(digits.data(), end - digits.data());
}

// Of a character of at most three bytes.
unsigned code_point(std::string_view character) {
  unsigned code = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) code &= 0x7fU >> character.size();
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3f);
  return code;
}

void append_json_character(std::string& out, std::string_view character) {
  if (character == "\"" || character == "\\") {
    out += '\\';
    out += character;
  } else if (character == "\n") {
    out += "\\n";
  } else if (character == "\t") {
    out += "\\t";
  } else if (acts_on_terminal(character)) {
    out += fmt::format("\\u{:04x}", code_point(character));
  } else {
    out += character;
  }
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
  };
  out += '"';
  for (;;) {
    const std::size_t plain = std::find_if_not(text.begin(), text.end(), is_plain) - text.begin();
    out.append(text.data(), plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const std::size_t length = utf8_length(text);
    append_json_character(out, length > 0 ? text.substr(0, length) : "\xef\xbf\xbd");
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out += '"';
}

void append_json_hex(std::string& out, std::uint64_t value) {
  out += "\"0x";
  append_digits(out, value, 16);
  out += '"';
}

void append_decimal(std::string& out, std::uint64_t value) { append_digits(out, value, 10); }
void append_decimal(std::string& out, std::int64_t value) { append_digits(out, value, 10); }

}  // namespace sdt
