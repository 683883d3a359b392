#include "support/tracefs.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.h"
#include "base/files.h"
#include "support/run.h"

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

TraceInstance::TraceInstance()
    : path_(mount_private_tracefs() + "/instances/sdt_test_" + std::to_string(::getpid())) {
  if (::mkdir(path_.c_str(), 0700) != 0) throw system_error(path_, "create it", errno);
}

TraceInstance::~TraceInstance() { ::rmdir(path_.c_str()); }

void TraceInstance::set_enabled(const std::string& events, bool is_enabled) const {
  const std::string file = path_ + "/events/" + events + "/enable";
  if (!append_to(file, is_enabled ? "1" : "0")) throw system_error(file, "write to it", errno);
}

// A line is "  app-7  [001] .....  1.5: NAME: (0xADDRESS) ARGUMENTS".
std::vector<std::string> TraceInstance::take() const {
  const UniqueFd pipe(::open((path_ + "/trace_pipe").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string text;
  std::string block(4096, '\0');
  for (ssize_t size = 0; (size = ::read(pipe.get(), block.data(), block.size())) > 0;) {
    text.append(block, 0, size);
  }
  std::vector<std::string> events;
  for (const std::string& line : lines(text)) {
    const auto address = line.find(": (0x");
    const auto name = line.rfind(' ', address) + 1;
    events.push_back(line.substr(name, address - name) + line.substr(line.find(')', address) + 1));
  }
  return events;
}

bool append_to(const std::string& path, const std::string& text) {
  const UniqueFd file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file && write_all(file.get(), text);
}

}  // namespace sdt::test
