// The types that generated functions take and return, each with values that can be recognised.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace sdt::test {

struct GeneratedType {
  enum class Kind : std::uint8_t {
    integer,  // also an enum
    boolean,
    pointer,
    text,
    floating,
    too_great,  // a number that no 64 bits can hold
    filled,     // its first `known_bytes` are letters
    empty,
    polymorphic,  // it is known by its address, which the program prints
  };
  std::string name;
  Kind kind = Kind::filled;
  int known_bytes = 8;
  bool is_signed = false;

  [[nodiscard]] bool is_scalar() const { return kind < Kind::filled; }
};

struct GeneratedTypes {
  std::string header;
  std::string out_of_line;  // for another unit than that of the functions
  std::vector<GeneratedType> scalars;
  std::vector<GeneratedType> aggregates;
  std::vector<GeneratedType> classes;
};

GeneratedTypes generate_types(std::mt19937& random);

// The value with one tag, from 0 to 31, differs from that with any other.
std::string value_expression(const GeneratedType& type, int tag);
std::string scalar_as_json(const GeneratedType& type, int tag);
std::string known_bytes(const GeneratedType& type, int tag);

}  // namespace sdt::test
