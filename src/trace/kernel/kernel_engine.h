// The engine that traces with uprobes and one BPF program.
#pragma once

#include <memory>
#include <optional>

#include "base/error.h"
#include "trace/engine.h"

namespace sdt {

// The privilege or kernel feature that this process lacks for it, if any.
std::optional<Error> kernel_engine_obstacle();

std::unique_ptr<Engine> make_kernel_engine(const EngineSetup& setup);

}  // namespace sdt
