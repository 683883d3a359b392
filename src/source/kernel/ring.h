// The reading end of a BPF ring buffer.
#pragma once

#include <cstdint>
#include <functional>

#include "base/byte_reader.h"
#include "source/kernel/shared_memory.h"

namespace sdt::kernel {

// libbpf's reader publishes its position after every message, which takes a cache line from the
// target at each hit, and does not return while a fast target keeps writing. This one does neither.
class Ring {
 public:
  using Handler = std::function<void(Bytes message)>;

  Ring(int map, std::uint32_t size, std::uint32_t longest_message);

  [[nodiscard]] int fd() const { return map_; }
  [[nodiscard]] std::uint64_t waiting_bytes() const;

  // Handles the messages that are complete now, until about `byte_limit` have been read.
  void read(std::uint64_t byte_limit, const Handler& handle);
  // Handles every message that has been begun by now.
  void drain(const Handler& handle);

 private:
  int map_;
  std::uint64_t mask_;
  SharedMemory<std::uint64_t> consumed_;
  SharedMemory<std::uint64_t> produced_;  // followed by the data, and by its beginning again
  const std::uint8_t* data_;
};

}  // namespace sdt::kernel
