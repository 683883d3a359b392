// --annotate: the disassembly of each traced function, with a count beside each instruction.
#pragma once

#include <span>

#include "base/output.h"
#include "query/planner.h"
#include "query/totals.h"

namespace sdt {

enum class AnnotationFormat : bool { text, json };

// Of the functions with instruction probes that have a hit in `rows`.
void write_annotations(Output& output, AnnotationFormat format, const Planner& planner,
                       std::span<const Row> rows);

}  // namespace sdt
