#pragma once

#include <cstdint>
#include <span>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/unique_fd.h"
#include "process/pid.h"

namespace sdt {

// A live process's memory, through /proc/PID/mem: the process keeps running, and read-only pages
// can be written. It stays bound to the address space that it opened, so after an exec or an exit
// accesses fail instead of reaching something else.
class ProcessMemory {
 public:
  enum class Access : std::uint8_t { read, read_write };

  ProcessMemory(Pid pid, Access access);

  [[nodiscard]] bool try_read(RuntimeAddr address, std::span<std::uint8_t> into) const;
  [[nodiscard]] bool try_write(RuntimeAddr address, Bytes bytes) const;
  // These throw an Error.
  void read(RuntimeAddr address, std::span<std::uint8_t> into) const;
  void write(RuntimeAddr address, Bytes bytes) const;

  [[nodiscard]] Pid pid() const { return pid_; }
  [[nodiscard]] int fd() const { return fd_.get(); }

 private:
  Pid pid_;
  UniqueFd fd_;
};

}  // namespace sdt
