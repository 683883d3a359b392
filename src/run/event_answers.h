// The answers that take each match.
#pragma once

#include <memory>
#include <string>

#include "run/answer.h"

namespace sdt {

std::unique_ptr<Answer> make_printed_events(const AnswerSetup& setup);
std::unique_ptr<Answer> make_timeline(const AnswerSetup& setup);
// `target` says what was traced.
std::unique_ptr<Answer> make_recording(const AnswerSetup& setup, std::string path,
                                       std::string target);

}  // namespace sdt
