// What a source has added up, and what it could not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "query/event.h"
#include "query/histogram.h"

namespace sdt {

// A Value that owns its text. `bits` is ignored for a string that was read.
struct KeyValue {
  std::uint64_t bits = 0;
  std::string text;
  Value::State state = Value::State::ok;
  bool operator==(const KeyValue&) const = default;
};

// Rows come in any order, and the same key may come in several: reports merge them.
struct Row {
  SiteId site{};                   // for a pair, its start
  std::optional<SiteId> end_site;  // for a pair
  std::vector<KeyValue> keys;      // one for each of Question::keys
  Stack stack;                     // with Question::stack
  std::uint64_t count = 0;
  // Of Question::measure. With Question::sums it has no percentiles, and may count fewer matches.
  Histogram histogram;
};

// Each counts from the start of the run. They are in the order of enum hit_loss.
struct Losses {
  std::uint64_t events = 0;        // hits dropped because a buffer was full
  std::uint64_t table_full = 0;    // matches left out: no room for another row
  std::uint64_t starts_full = 0;   // starts left out: no room for another open one
  std::uint64_t unreadable = 0;    // hits whose filter or measure needed an unreadable value
  std::uint64_t unended = 0;       // starts that never ended; after finish(), the open ones too
  std::uint64_t unstarted = 0;     // ends with no open start
  std::uint64_t threads_full = 0;  // hits of threads for which no buffer was left
  std::uint64_t cut_strings = 0;   // hits whose filter needed more of a string than was kept
  std::uint64_t crowded = 0;       // hits whose strings did not all fit in their record
  std::uint64_t crossed = 0;       // pairs whose start and end differ in a value of one name
  std::uint64_t tail_calls = 0;    // calls that left by a jump that cannot be followed
  std::uint64_t overlapped = 0;    // pairs of Question::during that did not nest
  std::uint64_t inlined = 0;       // calls that have no return to pair with
  bool operator==(const Losses&) const = default;

  Losses& operator+=(const Losses& other);
};

inline constexpr std::uint64_t Losses::*kLossCounts[] = {
    &Losses::events,  &Losses::table_full, &Losses::starts_full,  &Losses::unreadable,
    &Losses::unended, &Losses::unstarted,  &Losses::threads_full, &Losses::cut_strings,
    &Losses::crowded, &Losses::crossed,    &Losses::tail_calls,   &Losses::overlapped,
    &Losses::inlined};

inline Losses& Losses::operator+=(const Losses& other) {
  for (const auto count : kLossCounts) this->*count += other.*count;
  return *this;
}

}  // namespace sdt
