// The engine that needs no privilege: an agent in the process takes the hits of patched code.
#pragma once

#include <memory>
#include <optional>

#include "base/error.h"
#include "source/source.h"

namespace sdt {

// Why it cannot serve this request, if so: only the kernel can trace every user of a file.
std::optional<Error> inprocess_engine_obstacle(const SourceSetup& setup);

std::unique_ptr<Source> make_inprocess_engine(const SourceSetup& setup);

}  // namespace sdt
