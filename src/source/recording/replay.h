// A recording as a source: its hits run through the programs of today's questions.
#pragma once

#include <memory>

#include "source/source.h"

namespace sdt {

// The target must be a RecordingTarget.
std::unique_ptr<Source> make_replay(const SourceSetup& setup);

}  // namespace sdt
