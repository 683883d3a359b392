#include "tracefs/registry.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/destination.h"
#include "base/error.h"
#include "base/text.h"

namespace sdt {
namespace {

constexpr const char* kRegistryDirectory = "/run/sdt";
constexpr const char* kRegistryFile = "/run/sdt/events";
constexpr std::string_view kRegistryHeader = "sdt-attach 1\n";

void read_registry_fact(std::string_view line, UprobeEvent& event) {
  if (consume(line, "provider ")) {
    event.provider = line;
  } else if (consume(line, "function ")) {
    event.function = line;
  } else if (consume(line, "probe ")) {
    event.probe = line;
  } else if (consume(line, "line ")) {
    event.lines.emplace_back(line);
  } else if (consume(line, "file ")) {
    const auto device = parse_unsigned(take_field(line, ' '));
    const auto inode = parse_unsigned(take_field(line, ' '));
    event.files.insert({{device.value_or(0), inode.value_or(0)}, std::string(line)});
  }
}

}  // namespace

std::string format_registry(const std::vector<UprobeEvent>& events) {
  std::string text(kRegistryHeader);
  for (const UprobeEvent& event : events) {
    text += fmt::format("event {}\nprovider {}\nfunction {}\nprobe {}\n", event.name.path(),
                        event.provider, event.function, event.probe);
    for (const ProbedFile& file : event.files) {
      text += fmt::format("file {} {} {}\n", file.id.device, file.id.inode, file.path);
    }
    for (const std::string& line : event.lines) text += "line " + line + "\n";
  }
  return text;
}

std::vector<UprobeEvent> parse_registry(std::string_view text, const std::string& path) {
  if (!consume(text, kRegistryHeader)) {
    throw Error(
        {.subject = path,
         .cause = "is damaged, or a newer sdt-attach wrote it",
         .remedy =
             "use that version, or delete the file and remove its events with `perf probe -d`"});
  }
  std::vector<UprobeEvent> events;
  for (std::string_view line : split(text, '\n')) {
    if (consume(line, "event ")) {
      const std::string_view group = take_field(line, '/');
      events.push_back({.name = {std::string(group), std::string(line)}});
    } else if (!events.empty()) {
      read_registry_fact(line, events.back());
    }
  }
  return events;
}

// The directory is closed to others, since anyone who can open it can hold its lock.
Registry::Registry() {
  if (::mkdir(kRegistryDirectory, 0700) == 0 || errno == EEXIST) {
    lock_ = UniqueFd(::open(kRegistryDirectory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  }
  struct stat status {};
  if (lock_ && ::fstat(lock_.get(), &status) == 0 &&
      ((status.st_uid != 0 && status.st_uid != ::geteuid()) || (status.st_mode & 022) != 0)) {
    throw Error({kRegistryDirectory, "another user can change it, so its record cannot be trusted",
                 "remove it; sdt-attach makes it again"});
  }
  if (!lock_ || ::flock(lock_.get(), LOCK_EX) != 0) {
    throw system_error(kRegistryDirectory, "keep the record of our events there", errno,
                       errno == ENOTDIR ? "remove what has that name" : "");
  }
}

std::vector<UprobeEvent> Registry::load() const {
  if (const auto text = try_read_file(kRegistryFile)) return parse_registry(*text, kRegistryFile);
  if (errno == ENOENT) return {};
  throw system_error(kRegistryFile, "read it", errno);
}

void Registry::save(const std::vector<UprobeEvent>& events) {
  if (events.empty()) {
    ::unlink(kRegistryFile);
  } else {
    replace_file(kRegistryFile, format_registry(events));
  }
}

}  // namespace sdt
