// Which engine answers a request.
#pragma once

#include <memory>
#include <string>

#include "commands/trace/request.h"
#include "trace/engine.h"

namespace sdt {

struct ChosenEngine {
  std::unique_ptr<Engine> engine;  // not yet started
  std::string name;                // "kernel engine"
};

ChosenEngine make_engine(EngineChoice choice, const EngineSetup& setup);

}  // namespace sdt
