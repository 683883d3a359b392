// A sum that never rounds, so that it does not depend on the order of its terms.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace sdt {

// It has room for 2^64 terms that are 64-bit integers or doubles.
class Sum {
 public:
  // Each adds `magnitude` * 2^`exponent`, or subtracts it.
  void add_integer(std::uint64_t magnitude, bool is_negative, unsigned exponent = 0);
  void add_floating(std::uint64_t magnitude, bool is_negative, int exponent);  // from -1074 on
  Sum& operator+=(const Sum& other);

  // No term was floating.
  [[nodiscard]] bool is_integer() const { return floating_.empty(); }
  // All the digits of a sum that is_integer().
  [[nodiscard]] std::string digits() const;
  [[nodiscard]] long double rounded() const;
  // Exact between integers.
  bool operator<(const Sum& other) const;

 private:
  // Both are in two's complement, with the least digit first.
  std::array<std::uint32_t, 6> integer_{};
  std::vector<std::uint32_t> floating_;  // fixed point, as wide as the range of doubles
};

}  // namespace sdt
