#include "edition/envelope.h"

#include <fmt/format.h>

#include "runtime/edition/crc32.h"

namespace sdt {
namespace {

constexpr std::uint32_t kEnvelopeVersion = 1;

}  // namespace

const sdt_crc_table& crc_table() {
  static const sdt_crc_table table = [] {
    sdt_crc_table filled;
    sdt_crc_fill(&filled);
    return filled;
  }();
  return table;
}

std::uint32_t checksum(std::string_view bytes) {
  return sdt_crc(&crc_table(), 0, bytes.data(), bytes.size());
}

void append_number(std::string& bytes, std::uint64_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) bytes.push_back(static_cast<char>(value >> (8 * i)));
}

Error StoredPart::damaged() const {
  return Error({.subject = path,
                .cause = fmt::format("{} is damaged (its checksum or layout is wrong)", part),
                .remedy = "install or build the file again"});
}

Error StoredPart::too_new(std::uint32_t version) const {
  return Error({.subject = path,
                .cause = fmt::format("{} has format version {}, newer than this sdt-edition reads",
                                     part, version),
                .remedy = "upgrade sdt"});
}

std::string seal(std::string_view magic, std::string_view body) {
  std::string bytes(magic);
  append_number(bytes, kEnvelopeVersion, 4);
  append_number(bytes, checksum(body), 4);
  append_number(bytes, body.size(), 8);
  return bytes.append(body);
}

std::string_view unseal(std::string_view magic, ByteReader& reader, const StoredPart& where) {
  if (as_text(reader.take(magic.size())) != magic) throw where.damaged();
  const auto version = reader.number(4);
  if (version > kEnvelopeVersion) throw where.too_new(version);
  const auto expected = reader.number(4);
  const auto body = as_text(reader.take(reader.number(8)));
  if (!reader.ok() || version != kEnvelopeVersion || checksum(body) != expected) {
    throw where.damaged();
  }
  return body;
}

}  // namespace sdt
