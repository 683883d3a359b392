#include "commands/trace/engines.h"

#include "base/error.h"
#if __has_include("trace/kernel/kernel_engine.h")
#include "trace/kernel/kernel_engine.h"
#endif

namespace sdt {

ChosenEngine make_engine([[maybe_unused]] EngineChoice choice,
                         [[maybe_unused]] const EngineSetup& setup) {
#if __has_include("trace/kernel/kernel_engine.h")
  if (choice != EngineChoice::inprocess) return {make_kernel_engine(setup), "kernel engine"};
#endif
  throw Error({.subject = "--engine", .cause = "this build has no such engine"});
}

}  // namespace sdt
