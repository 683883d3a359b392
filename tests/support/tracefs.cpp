#include "support/tracefs.h"

#include <sched.h>
#include <sys/mount.h>

#include <cerrno>

#include "base/error.h"

namespace sdt::test {

std::string mount_private_tracefs() {
  std::string path = "/sys/kernel/tracing";
  if (::unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      (::mount("tracefs", path.c_str(), "tracefs", 0, nullptr) != 0 && errno != EBUSY)) {
    throw system_error(path, "mount it privately", errno);
  }
  ::mount("debugfs", "/sys/kernel/debug", "debugfs", 0, nullptr);
  return path;
}

}  // namespace sdt::test
