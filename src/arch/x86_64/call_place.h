// Where a caller puts an argument, or finds a result.
#pragma once

#include <array>
#include <cstdint>

namespace sdt {

// By their DWARF numbers.
constexpr std::array<unsigned, 6> kSystemVRegisters{5, 4, 1, 2, 8, 9};
constexpr std::array<unsigned, 4> kMicrosoftRegisters{2, 1, 8, 9};
constexpr unsigned kFirstVectorRegister = 17;
constexpr unsigned kVectorArguments = 8;

// Of the first bytes of a value.
struct CallPlace {
  enum class Kind : std::uint8_t {
    unknown,
    nowhere,  // an empty structure
    in_register,
    on_stack,
    in_x87,
  };
  Kind kind = Kind::unknown;
  // The register's DWARF number, or the distance from the first byte above the return address.
  std::int64_t number = 0;
  bool holds_address = false;  // and not the value itself
  bool is_whole = true;        // no part of the value is elsewhere
  bool operator==(const CallPlace&) const = default;

  [[nodiscard]] bool is_in_vector() const {
    return kind == Kind::in_register && number >= kFirstVectorRegister;
  }
};

}  // namespace sdt
