// What the flags of one question ask for, checked against one another.
#pragma once

#include "commands/trace/trace.h"
#include "run/request.h"

namespace sdt {

// Throws a UsageError for flags that are wrong or do not go together.
Inquiry make_inquiry(const QuestionFlags& flags);

}  // namespace sdt
