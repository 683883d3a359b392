#include "source/survivors.h"

#include <fmt/format.h>

#include "base/messages.h"

namespace sdt {

void warn_of_survivors(const std::vector<Pid>& pids) {
  if (pids.empty()) return;
  warn(fmt::format("the target has ended and left {} running; to go on, use -p {}",
                   pids.size() == 1 ? "1 process" : fmt::format("{} processes", pids.size()),
                   raw(pids.front())));
}

}  // namespace sdt
