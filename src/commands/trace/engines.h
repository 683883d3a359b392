// Which engine answers a request.
#pragma once

#include <memory>
#include <string>

#include "commands/trace/request.h"
#include "source/source.h"

namespace sdt {

struct ChosenEngine {
  std::unique_ptr<Engine> engine;
  std::string name;  // "kernel engine"
};

// `automatic` takes the kernel engine unless that fails before the command has run.
ChosenEngine start_engine(EngineChoice choice, const EngineSetup& setup);

}  // namespace sdt
