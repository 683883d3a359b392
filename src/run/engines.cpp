#include "run/engines.h"

#include "base/messages.h"
#include "source/inprocess/inprocess_engine.h"
#include "source/kernel/kernel_engine.h"
#include "source/recording/replay.h"

namespace sdt {
namespace {

ChosenSource started(std::unique_ptr<Source> source, std::string name) {
  source->start();
  return {std::move(source), std::move(name)};
}

}  // namespace

ChosenSource start_source(EngineChoice choice, const SourceSetup& setup) {
  if (std::holds_alternative<RecordingTarget>(setup.target)) {
    return started(make_replay(setup), "recording");
  }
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
