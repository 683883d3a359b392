#include "process/memory.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <cerrno>

namespace sdt {
namespace {

// Nothing at all is transferred once the address space is gone.
bool is_whole_transfer(ssize_t count, std::size_t wanted) {
  if (count >= 0) errno = count == 0 ? ESRCH : EIO;
  return count == static_cast<ssize_t>(wanted);
}

}  // namespace

ProcessMemory::ProcessMemory(Pid pid, Access access)
    : pid_(pid),
      fd_(::open(live_proc_path(pid, "mem").c_str(),
                 (access == Access::read ? O_RDONLY : O_RDWR) | O_CLOEXEC)) {
  if (!fd_) throw process_error(pid, "open its memory", errno);
}

bool ProcessMemory::try_read(RuntimeAddr address, std::span<std::uint8_t> into) const {
  const auto position = static_cast<off64_t>(raw(address));
  return is_whole_transfer(::pread64(fd(), into.data(), into.size(), position), into.size());
}

bool ProcessMemory::try_write(RuntimeAddr address, Bytes bytes) const {
  const auto position = static_cast<off64_t>(raw(address));
  return is_whole_transfer(::pwrite64(fd(), bytes.data(), bytes.size(), position), bytes.size());
}

void ProcessMemory::read(RuntimeAddr address, std::span<std::uint8_t> into) const {
  if (try_read(address, into)) return;
  const int code = errno;
  throw process_error(pid_, fmt::format("read its memory at {:#x}", raw(address)), code);
}

void ProcessMemory::write(RuntimeAddr address, Bytes bytes) const {
  if (try_write(address, bytes)) return;
  const int code = errno;
  if (std::array<std::uint8_t, 1> byte{}; code == EIO && try_read(address, byte)) {
    throw Error({.subject = fmt::format("pid {}", raw(pid_)),
                 .cause = fmt::format(
                     "the kernel does not let /proc/PID/mem write to its read-only page at {:#x}",
                     raw(address)),
                 .remedy = "boot without proc_mem.force_override=never or =ptrace; or have the "
                           "program flip its own switches, by SDT_ON or sdt_switch_set"});
  }
  throw process_error(pid_, fmt::format("write its memory at {:#x}", raw(address)), code);
}

}  // namespace sdt
