// The language of --where, and the flat form that it is compiled to.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "value/tokens.h"

namespace sdt {

constexpr std::size_t kMaxTests = 32;

// Where to go after test N. Targets only lead forward, so a walk from test 0 ends within
// kMaxTests steps.
struct Branch {
  static constexpr std::uint8_t kAccept = 0xfe;
  static constexpr std::uint8_t kReject = 0xff;
  std::uint8_t on_true = kAccept;
  std::uint8_t on_false = kReject;
  bool operator==(const Branch&) const = default;
};

// `name OP literal` as written. Sources never read these: they get a hit_test.
struct Comparison {
  enum class Op : std::uint8_t {
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    matches,
    not_matches,
    has_bits,
    is_set,  // a bare name: not zero, or not empty
  };

  std::string name;  // or expression; a test of two values is one too, and `is_set`
  Op op = Op::is_set;
  Literal literal;
  std::size_t column = 0;  // of the name in the filter's text
};

// Both lists have one entry a test. With none, everything passes.
struct Filter {
  std::string text;
  std::vector<Comparison> comparisons;
  std::vector<Branch> branches;
};

// Throws a UsageError that points at the fault.
Filter parse_filter(std::string_view text);

}  // namespace sdt
