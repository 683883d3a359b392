// --tree: calls added up by their paths, or each in its turn.
#pragma once

#include <memory>

#include "run/answer.h"

namespace sdt {

std::unique_ptr<Answer> make_tree(const AnswerSetup& setup, const TreeOptions& options);

}  // namespace sdt
