#include "run/channel.h"

#include <poll.h>

namespace sdt {

bool Channel::has_reader() const {
  pollfd pipe{.fd = output.fd()};
  return !output.is_closed() && !(::poll(&pipe, 1, 0) == 1 && (pipe.revents & POLLERR) != 0);
}

}  // namespace sdt
