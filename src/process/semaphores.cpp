#include "process/semaphores.h"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <chrono>
#include <thread>

namespace sdt {

SemaphoreLock::SemaphoreLock(Pid pid)
    : memory_(::open(live_proc_path(pid, "mem").c_str(), O_RDONLY | O_CLOEXEC)) {
  // A process that keeps the lock costs one wait, not one for each of its semaphores.
  static std::atomic<Pid> never_lets_go{};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (::flock(memory_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) never_lets_go = pid;
    if (never_lets_go == pid) return;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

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
  const SemaphoreLock lock(memory.pid());
  memory.read(high_byte, byte);
  byte[0] = on ? byte[0] | mask : byte[0] & ~mask;
  memory.write(high_byte, byte);
}

}  // namespace sdt
