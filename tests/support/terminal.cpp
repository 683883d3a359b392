#include "support/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "base/files.h"

namespace sdt::test {

Terminal::Terminal() : keyboard_(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) {
  if (!keyboard_ || ::unlockpt(keyboard_.get()) != 0) throw std::runtime_error("no terminal");
}

Command Terminal::controlling(const Command& command, const std::string& redirections) const {
  const std::string script = R"(exec 3<>"$0"; TERM=xterm exec "$@" )" + redirections;
  return Command{"setsid", "sh", "-c", script, ::ptsname(keyboard_.get())} + command;
}

void Terminal::type_ctrl_c() const {
  if (!write_all(keyboard_.get(), "\x03")) throw std::runtime_error("cannot type");
}

void Terminal::resize(int rows, int columns) const {
  const winsize size{static_cast<unsigned short>(rows), static_cast<unsigned short>(columns)};
  if (::ioctl(keyboard_.get(), TIOCSWINSZ, &size) != 0) throw std::runtime_error("cannot resize");
}

const std::string& Terminal::shown() {
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = ::read(keyboard_.get(), buffer.data(), buffer.size())) > 0;) {
    shown_.append(buffer.data(), count);
  }
  return shown_;
}

}  // namespace sdt::test
