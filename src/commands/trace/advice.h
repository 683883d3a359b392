// What to do about a loss. It depends on the question, the engine and the output's reader.
#pragma once

#include <string>

#include "commands/trace/request.h"
#include "report/losses.h"

namespace sdt {

struct Circumstances {
  bool filters_in_kernel = false;  // else every hit goes through a buffer first
  bool reader_lagged = false;
  bool pairs_by_nesting = false;
};

// Empty where there is nothing to say.
std::string advice_for(const LossKind& kind, const Request& request, const Circumstances& run);

}  // namespace sdt
