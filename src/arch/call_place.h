// Where a caller puts an argument, or finds a result.
#pragma once

#include <cstdint>

namespace sdt {

// Of the first bytes of a value.
struct CallPlace {
  enum class Kind : std::uint8_t {
    unknown,
    nowhere,  // an empty structure
    in_register,
    on_stack,
    in_x87,
    forgotten,  // a result in memory, whose address the function need not give back
  };
  Kind kind = Kind::unknown;
  // The register's DWARF number, or the distance from the stack pointer before the call.
  std::int64_t number = 0;
  bool holds_address = false;  // and not the value itself
  bool is_whole = true;        // no part of the value is elsewhere
  bool operator==(const CallPlace&) const = default;
};

}  // namespace sdt
