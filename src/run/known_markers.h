// What is known of well-known programs' markers: why one is missing or silent, and when it comes.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "query/planner.h"

namespace sdt {

// Whether a question names a provider whose launcher opens its library only once it runs.
bool names_late_provider(const std::vector<Question>& questions);

// `error`, with the known reason added if it says that nothing matches such a marker.
Diagnosis with_known_absence(Diagnosis error, const std::vector<Question>& questions);

// Each once. `probes` are the names of those that were attached.
std::vector<std::string> reasons_for_silence(const std::set<std::string>& probes);

// Warns of a marker that fires so seldom that its answer would mislead.
void warn_of_unreliable_markers(const Planner& planner, const std::set<std::string>& probes);

}  // namespace sdt
