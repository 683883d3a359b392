// Which source answers a request.
#pragma once

#include <memory>
#include <string>

#include "run/request.h"
#include "source/source.h"

namespace sdt {

struct ChosenSource {
  std::unique_ptr<Source> source;
  std::string name;  // "kernel engine"
};

// `automatic` takes the kernel engine unless that fails before the command has run.
ChosenSource start_source(EngineChoice choice, const SourceSetup& setup);

}  // namespace sdt
