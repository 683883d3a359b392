#include "commands/trace/engines.h"

#include "trace/inprocess/inprocess_engine.h"
#include "trace/kernel/kernel_engine.h"

namespace sdt {

ChosenEngine make_engine(EngineChoice choice, const EngineSetup& setup) {
  // Where neither engine will do, the kernel's refusal names what is missing.
  const bool falls_back = choice == EngineChoice::automatic && !inprocess_engine_obstacle(setup) &&
                          kernel_engine_obstacle();
  if (choice == EngineChoice::inprocess || falls_back) {
    return {make_inprocess_engine(setup), "in-process engine"};
  }
  return {make_kernel_engine(setup), "kernel engine"};
}

}  // namespace sdt
