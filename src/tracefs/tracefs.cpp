#include "tracefs/tracefs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace sdt {
namespace {

constexpr const char* kNeedsRoot =
    "run as root; --dry-run and sdt-trace -- COMMAND need no privilege";
constexpr const char* kNameAMount =
    "name a directory where tracefs is mounted, or leave --tracefs out";
constexpr int kKernelNotSupported = 524;  // ENOTSUPP, which libc does not name

// A mount of one of its instances has no uprobe_events, and is passed over.
std::string find_mount_point() {
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(::setmntent("/proc/self/mounts", "re"),
                                                     &::endmntent);
  while (const mntent* mount = mounts ? ::getmntent(mounts.get()) : nullptr) {
    const std::string events = std::string(mount->mnt_dir) + "/uprobe_events";
    if (std::strcmp(mount->mnt_type, "tracefs") == 0 &&
        (::access(events.c_str(), F_OK) == 0 || errno == EACCES)) {
      return mount->mnt_dir;
    }
  }
  return "";
}

// Attached to no directory, so it needs no clean-up.
UniqueFd mount_privately() {
  const UniqueFd context(::fsopen("tracefs", FSOPEN_CLOEXEC));
  if (context && ::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0) {
    if (UniqueFd root(::fsmount(context.get(), FSMOUNT_CLOEXEC, 0)); root) return root;
  }
  throw system_error("tracefs", "mount it", errno,
                     errno == EPERM ? kNeedsRoot
                     : errno == ENODEV
                         ? "use a kernel built with CONFIG_UPROBE_EVENTS"
                         : "mount it with `mount -t tracefs tracefs /sys/kernel/tracing`");
}

// The kernel pads the offset with zeros.
std::string without_offset_padding(std::string_view line) {
  std::string text(line);
  const auto digits = text.rfind(":0x", text.find(' ', text.find(' ') + 1));
  if (digits == std::string::npos) return text;
  const auto zeros = text.find_first_not_of('0', digits + 3) - (digits + 3);
  return text.erase(digits + 3, std::min<std::size_t>(zeros, 15));
}

// The message of the newest entry, "[time] trace_uprobe: error: message", if it is about `name`.
std::optional<std::string> logged_error(const std::string& log, const EventName& name) {
  const auto start = log.rfind("] trace_uprobe: ");
  if (start == std::string::npos || log.find(name.path(), start) == std::string::npos)
    return std::nullopt;
  return log.substr(start + 2, log.find('\n', start) - start - 2);
}

std::string enable_file(const EventName& name) { return "events/" + name.path() + "/enable"; }

}  // namespace

Tracefs::Tracefs(const std::optional<std::string>& directory)
    : mount_point_(directory ? *directory : find_mount_point()) {
  if (!directory && mount_point_.empty()) {
    root_ = mount_privately();
  } else {
    root_ = UniqueFd(::open(mount_point_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
  if (root_ && ::faccessat(root_.get(), "uprobe_events", R_OK, AT_EACCESS) == 0) {
    // Anywhere else, that name could be a link to any file.
    struct statfs system {};
    if (::fstatfs(root_.get(), &system) == 0 && system.f_type == TRACEFS_MAGIC) return;
    throw Error({mount_point_, "is not a mount of tracefs", kNameAMount});
  }
  throw system_error(mount_point_.empty() ? "tracefs" : mount_point_, "read its uprobe_events",
                     errno,
                     errno == EACCES ? kNeedsRoot
                     : directory     ? kNameAMount
                                     : "use a kernel built with CONFIG_UPROBE_EVENTS");
}

std::string Tracefs::path_of(const std::string& file) const {
  return fd_path(root_.get()) + "/" + file;
}

// Never O_TRUNC: on uprobe_events that deletes everyone's events.
UniqueFd Tracefs::open_for_append(const std::string& file) const {
  UniqueFd fd(::openat(root_.get(), file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!fd)
    throw system_error("tracefs", "write to " + file, errno, errno == EACCES ? kNeedsRoot : "");
  return fd;
}

std::map<EventName, std::vector<std::string>> Tracefs::uprobe_events() const {
  std::map<EventName, std::vector<std::string>> events;
  const std::string listing = read_file(path_of("uprobe_events"));
  for (const std::string_view line : split(listing, '\n')) {
    if (line.size() < 2) continue;
    const auto parts = split(line.substr(2, line.find(' ') - 2), '/');
    if (parts.size() != 2) continue;
    events[{std::string(parts[0]), std::string(parts[1])}].push_back(without_offset_padding(line));
  }
  return events;
}

bool Tracefs::has_event(const EventName& name) const {
  return ::access(path_of(enable_file(name)).c_str(), F_OK) == 0;
}

bool Tracefs::is_enabled(const EventName& name) const {
  return try_read_file(path_of(enable_file(name))).value_or("").starts_with('1');
}

void Tracefs::define(const EventName& name, const std::vector<std::string>& lines) {
  const UniqueFd events = open_for_append("uprobe_events");
  const std::string log_before = try_read_file(path_of("error_log")).value_or("");
  for (const std::string& line : lines) {
    if (write_all(events.get(), line + "\n")) continue;
    const std::string reason = std::strerror(errno);
    const std::string log = try_read_file(path_of("error_log")).value_or("");
    const auto logged = log != log_before ? logged_error(log, name) : std::nullopt;
    throw Error({.subject = name.for_perf(),
                 .cause = fmt::format("the kernel refused `{}`: {} (error_log{})", line, reason,
                                      logged ? ": " + *logged : " says nothing"),
                 .remedy = logged ? "leave this probe out with -e, or use sdt-trace"
                                  : "if another event probes this offset with another semaphore or "
                                    "with none, remove that event first"});
  }
}

void Tracefs::set_enabled(const EventName& name, bool on) {
  const UniqueFd file = open_for_append(enable_file(name));
  if (write_all(file.get(), on ? "1" : "0")) return;
  const int code = errno;
  if (code == kKernelNotSupported) {
    throw Error({name.for_perf(), "the kernel cannot probe one of its instructions",
                 "leave it out with -e"});
  }
  throw system_error(name.for_perf(), on ? "enable it" : "disable it", code,
                     code == EINVAL
                         ? "if another tracer probes this site with another semaphore or "
                           "with none, stop that tracer first"
                         : "stop the perf or other tracer that is using it");
}

void Tracefs::remove(const EventName& name) {
  const UniqueFd events = open_for_append("uprobe_events");
  if (write_all(events.get(), "-:" + name.path() + "\n") || errno == ENOENT) return;
  throw system_error(name.for_perf(), "remove it", errno,
                     errno == EBUSY ? "stop the perf or trace instance that is using it" : "");
}

}  // namespace sdt
