// The numbers that a type is made of, by which a calling convention passes it.
#pragma once

#include <cstdint>
#include <vector>

namespace sdt {

struct TypeLayout {
  struct Part {
    enum class Kind : std::uint8_t { integer, floating, complex, x87, vector };
    Kind kind = Kind::integer;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };
  // What the type itself is, if a complex number of long doubles. Clang gives them all one name.
  enum class WideComplex : std::uint8_t { none, of_x87, maybe_of_x87 };

  std::uint64_t size = 0;
  std::vector<Part> parts;  // of an array, at least those in its first 16 bytes and 4 elements
  bool is_misaligned = false;
  WideComplex wide_complex = WideComplex::none;
};

}  // namespace sdt
