// The engine that needs no privilege: a preloaded agent patches a command's markers.
#pragma once

#include <memory>
#include <optional>

#include "base/error.h"
#include "source/source.h"

namespace sdt {

// Why it cannot serve this request, if so: only the kernel can trace a file, a running process or
// a function.
std::optional<Error> inprocess_engine_obstacle(const SourceSetup& setup);

std::unique_ptr<Source> make_inprocess_engine(const SourceSetup& setup);

}  // namespace sdt
