// --annotate: the disassembly of each traced function, with a count beside each instruction.
#pragma once

#include <span>

#include "base/output.h"
#include "query/planner.h"
#include "query/totals.h"

namespace sdt {

enum class AnnotationFormat : bool { text, json };

// Of the functions with instruction probes that have a hit in `rows`, which must not be empty.
// `number` is the question's, or 0 where it is the only one.
void write_annotations(Output& output, AnnotationFormat format, unsigned number,
                       const Planner& planner, std::span<const Row> rows);

}  // namespace sdt
