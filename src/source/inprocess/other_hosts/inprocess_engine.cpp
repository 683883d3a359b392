// The in-process engine where the host is neither x86-64 nor AArch64: a refusal.

#include "source/inprocess/inprocess_engine.h"

namespace sdt {
namespace {

Error wrong_host() {
  return Error({.subject = "--engine inprocess", .cause = "it needs an x86-64 or AArch64 host"});
}

}  // namespace

std::optional<Error> inprocess_engine_obstacle(const SourceSetup& /*setup*/) {
  return wrong_host();
}

std::unique_ptr<Source> make_inprocess_engine(const SourceSetup& /*setup*/) { throw wrong_host(); }

}  // namespace sdt
