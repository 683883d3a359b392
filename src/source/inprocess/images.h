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

struct Image {
  std::uint64_t number = 0;
  std::uint32_t in_tables = 0;  // see hit/unwind_tables.h
};

class Images {
 public:
  void share_tables(std::span<std::uint64_t> words);
  Image add(Pid pid, const std::vector<Module>& modules);

  // Valid until the next call.
  const Stack& unwind(const hit_snapshot& taken, Bytes bytes);
  const Stack& name(std::span<const std::uint64_t> walked) { return unwinder_.name(walked); }

 private:
  Unwinder unwinder_;
  std::uint64_t latest_ = 0;
  std::uint32_t latest_in_tables_ = 0;
  std::deque<std::size_t> sizes_;  // of the images that are kept, oldest first
  std::size_t module_count_ = 0;
};

}  // namespace sdt::inprocess
