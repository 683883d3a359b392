// When a jump is taken.
#pragma once

#include <cstdint>

namespace sdt {

// Those of the flags have the names and numbers of x86's. An odd one negates the one before it.
enum class Condition : std::uint16_t {
  o,
  no,
  b,
  ae,
  e,
  ne,
  be,
  a,
  s,
  ns,
  p,
  np,
  l,
  ge,
  le,
  g,
  always,
  // Plus a register << 1, plus a RegisterTest::bits << 6: those bits of it are all clear.
  of_register = 1 << 13,
};

struct RegisterTest {
  static constexpr unsigned kLowHalf = 64;
  static constexpr unsigned kWhole = 65;

  unsigned number = 0;
  unsigned bits = 0;  // the number of one, or one of the above
  bool wants_any_set = false;

  [[nodiscard]] constexpr Condition condition() const {
    return static_cast<Condition>(static_cast<unsigned>(Condition::of_register) | bits << 6 |
                                  number << 1 | (wants_any_set ? 1 : 0));
  }
  static constexpr RegisterTest of(Condition condition) {
    const auto code = static_cast<unsigned>(condition);
    return {code >> 1 & 31, code >> 6 & 127, (code & 1) != 0};
  }
};

constexpr bool is_of_flags(Condition condition) { return condition < Condition::always; }
constexpr bool is_of_register(Condition condition) { return condition > Condition::always; }

// Of one that is not `always`.
constexpr Condition opposite(Condition condition) {
  return static_cast<Condition>(static_cast<unsigned>(condition) ^ 1);
}

}  // namespace sdt
