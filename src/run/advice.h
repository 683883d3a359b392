// What to do about a loss. It depends on the question and the output's reader.
#pragma once

#include <string>

#include "query/question.h"
#include "report/losses.h"

namespace sdt {

struct Circumstances {
  bool reader_lagged = false;
  bool has_interval = false;
  bool pairs_by_nesting = false;
  bool is_replay = false;
};

// Empty where there is nothing to say.
std::string advice_for(const LossKind& kind, const Question& question, const Circumstances& run);

}  // namespace sdt
