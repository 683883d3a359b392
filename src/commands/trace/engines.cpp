#include "commands/trace/engines.h"

#include "base/messages.h"
#include "source/inprocess/inprocess_engine.h"
#include "source/kernel/kernel_engine.h"

namespace sdt {
namespace {

ChosenEngine started(std::unique_ptr<Engine> engine, std::string name) {
  engine->start();
  return {std::move(engine), std::move(name)};
}

}  // namespace

ChosenEngine start_engine(EngineChoice choice, const EngineSetup& setup) {
  // Where neither engine will do, the kernel's refusal names what is missing.
  const bool may_fall_back = choice == EngineChoice::automatic && !inprocess_engine_obstacle(setup);
  if (choice != EngineChoice::inprocess && (!may_fall_back || may_use_kernel_engine())) {
    try {
      return started(make_kernel_engine(setup), "kernel engine");
    } catch (const KernelEngineFailure& failure) {
      if (!may_fall_back) throw;
      Diagnosis why = failure.diagnosis();
      why.remedy.clear();
      note(std::string("falling back from the kernel engine: ") + Error(std::move(why)).what());
    }
  }
  return started(make_inprocess_engine(setup), "in-process engine");
}

}  // namespace sdt
