#include "report/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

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

}  // namespace

void JsonWriter::add_space() {
  if (indent_ >= 0) {
    out_.append(1, '\n').append(std::exchange(indent_, -1), ' ');
  } else if (needs_comma_) {
    out_ += ' ';
  }
}

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  out_ += is_spaced_ ? ": " : ":";
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::string(std::string_view text) {
  separate();
  append_json_string(out_, text);
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::hex(std::uint64_t value) {
  verbatim("\"0x");
  append_digits(out_, value, 16);
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::number(std::uint64_t value) {
  separate();
  append_digits(out_, value, 10);
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::number(std::int64_t value) {
  separate();
  append_digits(out_, value, 10);
  needs_comma_ = true;
  return *this;
}

std::string json_key(std::string_view name) {
  std::string key;
  JsonWriter(key).key(name);
  return key;
}

}  // namespace sdt
