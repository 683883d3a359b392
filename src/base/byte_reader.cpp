#include "base/byte_reader.h"

#include <algorithm>

namespace sdt {

Bytes ByteReader::take(std::uint64_t size) {
  if (size > bytes_.size() - position_) {
    ok_ = false;
    position_ = bytes_.size();
    return {};
  }
  position_ += size;
  return bytes_.subspan(position_ - size, size);
}

std::uint64_t ByteReader::number(std::size_t size) {
  const Bytes field = take(size);
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < field.size(); ++i) {
    value = value << 8 | field[big_endian_ ? i : field.size() - 1 - i];
  }
  return value;
}

std::int64_t ByteReader::signed_number(std::size_t size) {
  return static_cast<std::int64_t>(extend(number(size), size, true));
}

std::string_view ByteReader::c_string() {
  const std::string_view text = as_text(rest());
  const std::size_t length = std::min(text.find('\0'), text.size());
  return as_text(take(length + 1)).substr(0, length);
}

void ByteReader::align(std::size_t alignment) {
  position_ = std::min(bytes_.size(), (position_ + alignment - 1) / alignment * alignment);
}

}  // namespace sdt
