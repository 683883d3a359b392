// The host's code, in the units that one store can change: bytes, or whole instructions.
#pragma once

#include <cstring>

#include "base/byte_reader.h"
#include "host_registers.h"

namespace sdt {

constexpr std::size_t kUnitSize = sizeof(host_code_unit);
constexpr host_code_unit kBreakpoint = HOST_BREAKPOINT;

inline host_code_unit unit_at(Bytes code, std::size_t offset) {
  host_code_unit unit = 0;
  std::memcpy(&unit, &code[offset], sizeof unit);
  return unit;
}

}  // namespace sdt
