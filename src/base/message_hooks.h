// For a command that does more with its messages than write them out.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sdt {

struct MessageHooks {
  std::function<void(std::string_view text)> on_warning;  // before it is written
  std::function<void(std::string lines)> write;           // in place of standard error
};

MessageHooks& message_hooks();

}  // namespace sdt
