// What sdt-trace says about a run, on standard error.
#pragma once

#include <string>

#include "run/request.h"

namespace sdt {

// "tracing 2 probes at 3 sites in ./shop with the kernel engine". Scripts wait for this line.
void announce_start(const Request& request, const Planner& planner, const std::string& engine);

// Probes are bound to a file and not to its name. Gives whether it has warned.
bool warn_if_file_was_replaced(const Request& request, const Planner& planner);

// After Command::finish(): warns if a signal ended it.
void tell_of_death(const Command& command);

// What was attached, and what to check. `status` is that of a command that ended by itself.
// `number` is the question's, or 0 where it is the only one.
void explain_silence(const Request& request, const Planner& planner, QuestionId question,
                     unsigned number, const Command* command, int status);

}  // namespace sdt
