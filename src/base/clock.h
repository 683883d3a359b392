#pragma once

#include <cstdint>
#include <ctime>

namespace sdt {

// The clock of Event::time. Safe in a signal handler.
inline std::uint64_t monotonic_now() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

}  // namespace sdt
