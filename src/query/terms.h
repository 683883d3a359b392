// The values that a question names. Each has the same slot at all of the question's sites, so a
// start can hand it to a later hit.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "query/question.h"
#include "value/evaluator.h"

namespace sdt {

struct Term {
  // Which earlier hit lends it, unless the site has a value of that very name.
  enum class Lender : std::uint8_t { none, during, entry };

  std::string name;  // empty for those that nobody names
  // A test of `probe` has a term of its own: its result, which is known before any hit.
  std::optional<std::size_t> test;
  Lender lender = Lender::none;
  std::string lent_name;  // what that hit calls it
  // Nobody names it by itself: it is a part of a later term, which another hit may work out.
  std::optional<Wanted> as_operand;
};

struct Terms {
  explicit Terms(const Question& question);

  [[nodiscard]] bool borrows_from(Term::Lender lender) const;

  // Whether a hit may have to make a text, or work on one.
  [[nodiscard]] bool may_work_on_texts() const;
  // Those that stand alone or in expressions, but for the built-in ones and `argN`.
  [[nodiscard]] std::set<std::string> source_names() const;

  std::vector<Term> all;       // by slot; the keys come first
  std::uint8_t key_count = 0;  // with the stack, for totals that have one
  std::optional<std::uint8_t> stack;
  std::optional<std::uint8_t> measure;
  // What a start and its end must have equal: the value of --match, or else one by which to notice
  // that the latest start was not the right one.
  std::optional<std::uint8_t> identity;
  std::optional<std::uint8_t> inside;  // with Question::during: it is read only inside a pair
  std::vector<std::uint8_t> tested;    // one for each of Filter::comparisons
  std::vector<std::uint8_t> shown;
  std::vector<std::string> texts;  // all that the question names, also what is no term
};

// Whether `name`, with or without a `$`, stands alone in the expression or at a root.
bool mentions(const std::string& expression, std::string_view name);
bool is_probe_name(std::string_view name);

}  // namespace sdt
