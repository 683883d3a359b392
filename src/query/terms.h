// The values that a question names. Each has the same slot at all of the question's sites, so a
// start can hand it to its end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "query/question.h"

namespace sdt {

struct Term {
  std::string name;  // empty for the stack and the identity
  // A test of `probe` has a term of its own: its result, which is known before any hit.
  std::optional<std::size_t> test;
};

struct Terms {
  explicit Terms(const Question& question);

  std::vector<Term> all;       // by slot; the keys come first
  std::uint8_t key_count = 0;  // with the stack, for totals that have one
  std::optional<std::uint8_t> stack;
  std::optional<std::uint8_t> measure;
  // What a start and its end must have equal: the value of --match, or else one by which to notice
  // that the latest start was not the right one.
  std::optional<std::uint8_t> identity;
  std::vector<std::uint8_t> tested;  // one for each of Filter::comparisons
  std::vector<std::uint8_t> shown;
};

bool is_probe_name(std::string_view name);

}  // namespace sdt
