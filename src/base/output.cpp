#include "base/output.h"

#include <cerrno>

#include "base/destination.h"
#include "base/error.h"
#include "base/files.h"

namespace sdt {

Output::Output() : name_("standard output") {}

Output::Output(const std::string& path, std::optional<mode_t> mode)
    : name_(path), file_(Destination(path).open(0, mode)) {}

void Output::flush() {
  int code = 0;
  if (!is_closed_) code = writer_ ? writer_(fd(), buffer_) : write_all(fd(), buffer_) ? 0 : errno;
  buffer_.clear();
  if (code != 0 && code != EPIPE) throw system_error(name_, "write to it", code);
  is_closed_ |= code == EPIPE;
}

}  // namespace sdt
