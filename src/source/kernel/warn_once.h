#pragma once

#include <set>
#include <string>

#include "base/messages.h"

namespace sdt::kernel {

// Gives each of the first few distinct warnings once.
class WarnOnce {
 public:
  void operator()(const std::string& text) {
    if (given_.size() > kMost || !given_.insert(text).second) return;
    warn(given_.size() > kMost ? "further warnings of this kind are not shown" : text);
  }

 private:
  static constexpr std::size_t kMost = 16;
  std::set<std::string> given_;
};

}  // namespace sdt::kernel
