// Seeded questions about RandomMarkers, with their answers as worked out from the known hits.
#pragma once

#include "source/random_markers.h"
#include "support/run.h"

namespace sdt::test {

struct RandomQuestion {
  RandomQuestion(std::mt19937_64& random, const std::vector<KnownHit>& hits);

  Command flags;
  // As comparable() gives its JSON lines: events in their order, totals sorted.
  std::vector<std::string> answer;
  bool has_totals = false;
};

// The members of an event or a row that do not change from run to run.
std::string comparable(const std::string& line);

}  // namespace sdt::test
