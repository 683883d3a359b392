// The kernel engine where the host is not x86-64: a refusal.

#include "trace/kernel/kernel_engine.h"

namespace sdt {

std::optional<Error> kernel_engine_obstacle() {
  return Error({.cause = "the kernel engine runs only on x86-64",
                .remedy = "use sdt-attach with perf or tracefs"});
}

std::unique_ptr<Engine> make_kernel_engine(const EngineSetup& /*setup*/) {
  throw Error(*kernel_engine_obstacle());
}

}  // namespace sdt
