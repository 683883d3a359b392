#include "base/own_proc.h"

#include <unistd.h>

#include <string>

#include "base/error.h"
#include "base/files.h"

namespace sdt {
namespace {

Error foreign_proc() {
  return Error({.subject = "/proc",
                .cause = "it shows the processes of another pid namespace",
                .remedy = "mount this namespace's own, as `unshare --mount-proc` or `nsenter "
                          "--mount` does"});
}

// NSpid has our number in the namespace of /proc, and then in each one below that.
bool has_one_number() {
  const std::string status = read_file("/proc/self/status");
  const std::size_t line = status.find("\nNSpid:\t");
  return line == std::string::npos ||
         status.find('\t', status.find('\t', line) + 1) > status.find('\n', line + 1);
}

}  // namespace

void require_proc() {
  static const bool has_self = ::access("/proc/self/fd", F_OK) == 0;
  if (has_self) return;
  if (::access("/proc/version", F_OK) == 0) throw foreign_proc();
  throw Error({.subject = "/proc",
               .cause = "it is not mounted",
               .remedy = "mount it with `mount -t proc proc /proc`"});
}

void require_own_pids() {
  require_proc();
  static const bool is_own = has_one_number();
  if (!is_own) throw foreign_proc();
}

}  // namespace sdt
