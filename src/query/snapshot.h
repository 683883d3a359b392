// What a snapshot says of itself: why it was taken, and how far back it reaches.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sdt {

struct Snapshot {
  // It has every hit of this thread from `since` on.
  struct Thread {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint64_t since = 0;
  };

  std::string reason;  // "trigger", "request", "end" or "death"
  std::string signal;  // that killed the target
  std::uint64_t time = 0;
  std::uint64_t triggers = 0;
  std::vector<Thread> threads;
};

}  // namespace sdt
