// The magic, version and checksum around each stored record. See docs/internals/edition-formats.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/byte_reader.h"
#include "base/error.h"

struct sdt_crc_table;

namespace sdt {

const sdt_crc_table& crc_table();
std::uint32_t checksum(std::string_view bytes);

// Little-endian, as ByteReader::number reads it.
void append_number(std::string& bytes, std::uint64_t value, std::size_t size);

// For messages: `part` of the file at `path`.
struct StoredPart {
  std::string path;
  std::string part;

  [[nodiscard]] Error damaged() const;
  [[nodiscard]] Error too_new(std::uint32_t version) const;
};

// `magic` has 8 characters.
std::string seal(std::string_view magic, std::string_view body);
// Takes one sealed record from `reader` and returns its body.
std::string_view unseal(std::string_view magic, ByteReader& reader, const StoredPart& where);

}  // namespace sdt
