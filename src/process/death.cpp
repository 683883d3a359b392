#include "process/death.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <cstring>

#include "base/text.h"
#include "process/command.h"

namespace sdt {
namespace {

// The kernel's pidfd_info, which older headers lack.
struct PidfdInfo {
  std::uint64_t mask;
  std::uint32_t others[13];
  std::int32_t wait_status;
};

std::optional<int> wait_status_of(Pid pid, int pidfd) {
  constexpr std::size_t kExitCodeField = 52;
  constexpr std::uint64_t kWantsExit = 8;
  const bool is_zombie = status_field(pid, "State").starts_with('Z');
  if (const auto status = is_zombie ? stat_field(pid, kExitCodeField) : std::nullopt)
    return *status;
  PidfdInfo info{.mask = kWantsExit};
  if (::ioctl(pidfd, _IOWR(0xff, 11, PidfdInfo), &info) != 0 || (info.mask & kWantsExit) == 0)
    return std::nullopt;
  return info.wait_status;
}

}  // namespace

std::optional<int> fatal_signal_of(Pid pid, int pidfd) {
  const int status = ends_within(pidfd, 0) ? wait_status_of(pid, pidfd).value_or(0) : 0;
  return WIFSIGNALED(status) ? std::optional(WTERMSIG(status)) : std::nullopt;
}

std::string signal_name(int number) {
  const char* const name = ::sigabbrev_np(number);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", number);
}

}  // namespace sdt
