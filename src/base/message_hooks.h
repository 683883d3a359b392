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

// As warn(), but not for `on_warning`: the data has told of it in a way of its own.
void warn_beside_data(std::string_view text);

}  // namespace sdt
