// Pairs against the lines "took ID LEAST MOST" that a fixture prints of its own calls.
#pragma once

#include <map>
#include <sstream>

#include "commands/trace/traced_shop.h"

namespace sdt::test {

inline void expect_measured_times(const std::vector<Json>& pairs, const std::string& messages,
                                  std::size_t count) {
  std::map<long, std::pair<double, double>> bounds;
  for (const std::string& line : lines(messages)) {
    long id = 0;
    if (std::istringstream words(line.substr(5)); line.starts_with("took ") && words >> id) {
      words >> bounds[id].first >> bounds[id].second;
    }
  }
  ASSERT_EQ(pairs.size(), count);
  for (const Json& pair : pairs) {
    const auto [inside, outside] = bounds.at(pair["args"].front());
    // The agent's ticks become nanoseconds at a rate that is only measured.
    EXPECT_THAT(pair["duration"].get<double>(),
                testing::AllOf(testing::Ge(inside * 0.99), testing::Le(outside * 1.01)));
  }
}

}  // namespace sdt::test
