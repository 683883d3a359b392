// The vDSO is in no file, but stacks pass through it: on i386 and AArch64, that of every signal
// handler does.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "process/modules.h"

namespace sdt {

class VdsoFinder {
 public:
  // None if the process is gone or has none.
  std::optional<Module> find(Pid pid, std::uint8_t word_size);

 private:
  // The kernel has one image for each word size.
  std::map<std::uint8_t, std::shared_ptr<const ElfFile>> images_;
};

}  // namespace sdt
