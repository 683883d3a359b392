// Small string helpers, and the rule that keeps foreign bytes harmless on a terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sdt {

// The length of the well-formed UTF-8 character that `text` starts with, or 0.
std::size_t utf8_length(std::string_view text);

// Whether one UTF-8 character is a control character or a direction override.
bool acts_on_terminal(std::string_view character);

// `text` as one line that a terminal cannot act on: control characters, direction overrides and
// bytes that are not UTF-8 become \n, \t or \xNN.
std::string printable(std::string_view text);

// `*` matches any run of characters and `?` any one; nothing else is special.
bool glob_match(std::string_view pattern, std::string_view text);
bool has_wildcard(std::string_view pattern);

std::string_view trim(std::string_view text);
// Keeps empty fields; an empty `text` has none.
std::vector<std::string_view> split(std::string_view text, char separator);
// Removes the first field and its separator from `text`, and returns the field.
std::string_view take_field(std::string_view& text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// Removes `prefix` from `text` if it is there.
bool consume(std::string_view& text, std::string_view prefix);
bool is_identifier(std::string_view text);

// All of `text` as a number, without sign or prefix.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

// "1 site", "2 sites".
std::string counted(std::uint64_t count, std::string_view noun);

// The few candidates that `wanted` may be a misspelling of, nearest first.
std::vector<std::string> near_names(std::string_view wanted,
                                    const std::vector<std::string>& candidates);

}  // namespace sdt
