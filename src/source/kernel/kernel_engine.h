// The engine that traces with uprobes and one BPF program.
#pragma once

#include <memory>

#include "base/error.h"
#include "source/source.h"

namespace sdt {

// What start() throws when the kernel fails it before a command has run. The planner has been
// confirmed, and another engine may take over.
class KernelEngineFailure : public Error {
 public:
  using Error::Error;
};

// Whether this process has the privileges for it, on a processor that it supports.
bool may_use_kernel_engine();

std::unique_ptr<Source> make_kernel_engine(const SourceSetup& setup);

}  // namespace sdt
