// The sets of modules that traced processes have had. A record with a stack names its process's,
// so it can be unwound also after the process has ended, or has closed a library.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "hit/program.h"
#include "process/modules.h"
#include "stack/unwinder.h"

namespace sdt::inprocess {

class Images {
 public:
  // Returns the new image's number, which is never 0.
  std::uint64_t add(const std::vector<Module>& modules);

  // Valid until the next call.
  const Stack& unwind(const hit_snapshot& taken, Bytes bytes);

 private:
  Unwinder unwinder_;
  std::uint64_t latest_ = 0;
  std::deque<std::size_t> sizes_;  // of the images that are kept, oldest first
  std::size_t module_count_ = 0;
};

}  // namespace sdt::inprocess
