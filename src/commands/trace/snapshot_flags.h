// --last, --trigger and --max-snapshots, which tie the questions of a run together.
#pragma once

#include <vector>

#include "commands/trace/trace.h"
#include "run/request.h"

namespace sdt {

// There is an inquiry for each question. Throws a UsageError.
void apply_snapshot_flags(const std::vector<QuestionFlags>& questions,
                          std::vector<Inquiry>& inquiries);

}  // namespace sdt
