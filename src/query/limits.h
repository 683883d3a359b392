// How much room the hits of a run need.
#pragma once

#include "hit/program.h"
#include "query/planner.h"

namespace sdt {

constexpr std::uint32_t kStackSnapshotBytes = 64 << 10;
constexpr std::uint32_t kUnwindWords = 4 << 20;  // see hit/unwind_tables.h

struct TextCounts {
  std::uint32_t at_any_site = 0;
  std::uint32_t at_a_start = 0;
};
// Of the sites that are planned so far.
TextCounts count_texts(const Planner& planner);

// Hits have room for that many whole strings, and a stack of `stack_size` if any question asks.
hit_limits make_limits(const Planner& planner, TextCounts texts, std::uint32_t stack_size);

}  // namespace sdt
