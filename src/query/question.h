// What the user wants to know, in the form that does not depend on any site or engine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "query/filter.h"

namespace sdt {

constexpr std::size_t kMaxKeys = 8;
constexpr std::uint32_t kDefaultStringSize = 4096;
constexpr std::uint32_t kMaxStringSize = 65536;
// Rows that an engine holds between two calls of take_totals(), not counting rows without keys.
constexpr std::size_t kMaxRows = 65536;
// Starts that wait for their end: on one thread, and in all.
constexpr std::size_t kMaxNesting = 4096;
constexpr std::size_t kMaxOpenStarts = 65536;

// One value of --show.
struct Shown {
  std::string label;  // what outputs call it
  std::string name;
};

// A *hit* is one firing of a site. A *match* is a hit that passes the filter or, with
// `pairs`, a start and its end that pass it together.
struct Question {
  enum class Answer : std::uint8_t {
    events,     // each match goes to the EventSink
    count,      // matches are counted by site, keys and stack
    histogram,  // the same, each row with a histogram of `measure`
  };

  Answer answer = Answer::events;
  Filter filter;
  std::vector<std::string> keys;       // --by
  std::optional<std::string> measure;  // --hist or --sum; "duration" for a latency
  bool sums = false;  // --sum: only the sum of `measure` matters, and every match is counted
  std::optional<std::vector<Shown>> shown;  // --show: what events have in place of the arguments
  bool pairs = false;                       // --latency
  bool stack = false;                       // of the hit; for a pair, of its start
  std::uint32_t string_size = kDefaultStringSize;  // bytes kept of a string, without a NUL

  // Nothing of a hit matters but its site.
  [[nodiscard]] bool only_counts_sites() const {
    return answer == Answer::count && filter.branches.empty() && keys.empty() && !pairs && !stack;
  }
};

}  // namespace sdt
