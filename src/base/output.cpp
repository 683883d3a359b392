#include "base/output.h"

#include <fcntl.h>

#include <cerrno>

#include "base/error.h"
#include "base/files.h"

namespace sdt {

Output::Output() : name_("standard output") {}

Output::Output(const std::string& path)
    : name_(path), file_(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (!file_) throw system_error(path, "create it", errno);
}

void Output::flush() {
  const bool is_written = is_closed_ || write_all(fd(), buffer_);
  buffer_.clear();
  if (is_written) return;
  if (errno != EPIPE) throw system_error(name_, "write to it", errno);
  is_closed_ = true;
}

}  // namespace sdt
