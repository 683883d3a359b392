#pragma once

#include <unistd.h>

#include <cstdint>

namespace sdt {

inline std::uint64_t page_size() {
  static const auto size = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  return size;
}

inline std::uint64_t page_below(std::uint64_t address) { return address & -page_size(); }
inline std::uint64_t page_above(std::uint64_t address) {
  return page_below(address + page_size() - 1);
}

}  // namespace sdt
