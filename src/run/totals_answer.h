// The answer that reports totals: as tables, on a live screen, and as metrics.
#pragma once

#include <memory>

#include "run/answer.h"

namespace sdt {

// `options` must outlive it.
std::unique_ptr<Answer> make_totals(const AnswerSetup& setup, const TotalsOptions& options);

}  // namespace sdt
