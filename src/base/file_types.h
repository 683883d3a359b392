#pragma once

#include <sys/stat.h>

#include <string>

#include "base/error.h"

namespace sdt {

[[nodiscard]] inline Error not_regular(const std::string& path, mode_t mode) {
  return Error({.subject = path,
                .cause = S_ISDIR(mode)    ? "is a directory"
                         : S_ISFIFO(mode) ? "is a FIFO"
                         : S_ISSOCK(mode) ? "is a socket"
                                          : "is a device",
                .remedy = "name a regular file"});
}

}  // namespace sdt
