#include "process/semaphores.h"

#include <array>
#include <bit>

namespace sdt {

std::uint16_t read_semaphore(const ProcessMemory& memory, RuntimeAddr semaphore) {
  std::array<std::uint8_t, 2> bytes{};
  memory.read(semaphore, bytes);
  return std::bit_cast<std::uint16_t>(bytes);
}

void set_semaphore_bit(const ProcessMemory& memory, RuntimeAddr semaphore, SemaphoreBit bit,
                       bool on) {
  const RuntimeAddr high_byte = semaphore + (std::endian::native == std::endian::little ? 1 : 0);
  const auto mask = static_cast<std::uint8_t>(static_cast<std::uint16_t>(bit) >> 8);
  std::array<std::uint8_t, 1> byte{};
  memory.read(high_byte, byte);
  if (((byte[0] & mask) != 0) == on) return;
  byte[0] ^= mask;
  memory.write(high_byte, byte);
}

}  // namespace sdt
