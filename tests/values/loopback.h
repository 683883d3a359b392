#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <string>

#include "base/error.h"
#include "base/unique_fd.h"

namespace sdt::test {

// One of 127.0.0.1 that nothing listens on.
inline std::string free_port() {
  const UniqueFd socket(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* plain = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket.get(), plain, size) != 0 || ::getsockname(socket.get(), plain, &size) != 0)
    throw Error({.cause = "no port is free"});
  return std::to_string(ntohs(address.sin_port));
}

}  // namespace sdt::test
