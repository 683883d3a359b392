// The kernel engine where the host is neither x86-64 nor AArch64: a refusal.

#include "source/kernel/kernel_engine.h"

namespace sdt {

bool may_use_kernel_engine() { return false; }

std::unique_ptr<Source> make_kernel_engine(const SourceSetup& /*setup*/) {
  throw Error({.cause = "the kernel engine runs only on x86-64 and AArch64",
               .remedy = "use sdt-attach with perf or tracefs"});
}

}  // namespace sdt
