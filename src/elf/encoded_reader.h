// A ByteReader that knows its address, and DWARF's ways of writing numbers.
#pragma once

#include <dwarf.h>

#include <cstdint>
#include <string_view>

#include "base/address.h"
#include "base/byte_reader.h"

namespace sdt {

class EncodedReader {
 public:
  EncodedReader(Bytes bytes, LinkAddr address) : reader_(bytes), address_(address) {}

  std::uint8_t byte() { return static_cast<std::uint8_t>(reader_.number(1)); }
  std::uint64_t number(std::size_t size) { return reader_.number(size); }
  std::string_view text() { return reader_.c_string(); }

  std::uint64_t leb128(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint8_t part = byte();
      value |= std::uint64_t{part & 0x7fU} << shift;
      if ((part & 0x80) != 0) continue;
      if (is_signed && (part & 0x40) != 0 && shift < 57) value |= ~std::uint64_t{0} << (shift + 7);
      return value;
    }
    return fail();
  }

  std::uint64_t value(std::uint8_t encoding) {
    const bool is_signed = (encoding & DW_EH_PE_signed) != 0;
    switch (encoding & 7) {
      case DW_EH_PE_uleb128:
        return leb128(is_signed);
      case DW_EH_PE_udata2:
        return extend(number(2), 2, is_signed);
      case DW_EH_PE_udata4:
        return extend(number(4), 4, is_signed);
      case DW_EH_PE_absptr:
      case DW_EH_PE_udata8:
        return number(8);
      default:
        return fail();
    }
  }

  // Zero stays zero in every encoding: it means that there is none.
  LinkAddr pointer(std::uint8_t encoding) {
    const LinkAddr field = here();
    const std::uint64_t stored = value(encoding);
    if (stored == 0 || (encoding & 0xf0) == DW_EH_PE_absptr) return LinkAddr{stored};
    return (encoding & 0xf0) == DW_EH_PE_pcrel ? field + stored : LinkAddr{fail()};
  }

  EncodedReader take(std::uint64_t size) {
    const LinkAddr start = here();
    return {reader_.take(size), start};
  }

  [[nodiscard]] Bytes rest() const { return reader_.rest(); }
  [[nodiscard]] LinkAddr here() const { return address_ + reader_.position(); }
  [[nodiscard]] bool at_end() const { return reader_.at_end(); }
  [[nodiscard]] bool ok() const { return ok_ && reader_.ok(); }

 private:
  std::uint64_t fail() {
    ok_ = false;
    return 0;
  }

  ByteReader reader_;
  LinkAddr address_;
  bool ok_ = true;
};

}  // namespace sdt
