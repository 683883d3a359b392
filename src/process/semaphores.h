// Raising a marker's semaphore by hand. The kernel and other tracers count in the same 16 bits,
// and taking their count away leaks a breakpoint; so each of our tools owns one high bit, and
// changes it with a one-byte write.
#pragma once

#include <cstdint>

#include "base/address.h"
#include "process/memory.h"

namespace sdt {

enum class SemaphoreBit : std::uint16_t {
  toggle = 0x4000,
  trace = 0x2000,  // the kernel engine, where the kernel itself misses the semaphore
  agent = 0x1000,  // the in-process engine
};

// Those bits share a byte, which cannot be changed atomically from outside the process. Whoever
// changes one, or has the agent change one, holds this meanwhile. Only those who may trace the
// process can hold it; if one does not let go within two seconds, the work goes on without.
class SemaphoreLock {
 public:
  explicit SemaphoreLock(Pid pid);

 private:
  UniqueFd memory_;
};

std::uint16_t read_semaphore(const ProcessMemory& memory, RuntimeAddr semaphore);
void set_semaphore_bit(const ProcessMemory& memory, RuntimeAddr semaphore, SemaphoreBit bit,
                       bool on);

}  // namespace sdt
