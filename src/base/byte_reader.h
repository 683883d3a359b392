#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace sdt {

using Bytes = std::span<const std::uint8_t>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

// Of a plain structure, as it lies in memory.
template <typename Plain>
Bytes memory_of(const Plain& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}
template <typename Plain>
std::span<std::uint8_t> writable_memory_of(Plain& value) {
  return {reinterpret_cast<std::uint8_t*>(&value), sizeof value};
}

// A cursor over bytes that cannot be trusted. A read past the end gives zero or nothing and
// clears ok() for good, so a parser reads all its fields and checks once.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes, bool big_endian = false)
      : bytes_(bytes), big_endian_(big_endian) {}

  std::uint64_t number(std::size_t size);
  std::int64_t signed_number(std::size_t size);
  std::string_view c_string();
  Bytes take(std::uint64_t size);
  // Skips to the next multiple of `alignment`, or to the end if that comes first.
  void align(std::size_t alignment);

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] bool at_end() const { return position_ == bytes_.size(); }
  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] Bytes rest() const { return bytes_.subspan(position_); }

 private:
  Bytes bytes_;
  std::size_t position_ = 0;
  bool big_endian_;
  bool ok_ = true;
};

// The low `size` bytes of `value`, sign- or zero-extended to 64 bits.
constexpr std::uint64_t extend(std::uint64_t value, std::size_t size, bool is_signed) {
  if (size == 0 || size >= 8) return value;
  const auto unused = 64 - 8 * size;
  const auto high = value << unused;
  return is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(high) >> unused)
                   : high >> unused;
}

}  // namespace sdt
