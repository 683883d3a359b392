#pragma once

#include <string>

#include "support/run.h"

namespace sdt::test {

// One command to the fixture switch_host, and its answer.
inline std::string ask(Child& host, const std::string& command) {
  host.send(command + "\n");
  return host.read_line();
}

}  // namespace sdt::test
