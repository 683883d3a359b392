// JSON text, appended to a string as it is made: reports stream, and a document tree would cost
// more than all the rest of their work.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sdt {

// With its quotes. Whatever a terminal would act on is escaped, and each byte that is not UTF-8
// becomes U+FFFD.
void append_json_string(std::string& out, std::string_view text);
// "0x1f", with its quotes.
void append_json_hex(std::string& out, std::uint64_t value);
void append_decimal(std::string& out, std::uint64_t value);
void append_decimal(std::string& out, std::int64_t value);

}  // namespace sdt
