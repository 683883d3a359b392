// A question and a site -> the site's hit program.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "query/binder.h"
#include "query/hit_program.h"
#include "query/scope_steps.h"

namespace sdt {

// What a site is to do for its question.
struct SiteDuty {
  Role role = Role::single;
  Pairing pairing;  // of a start, an end or a call's entry
  Pairing call;     // of a return that has LentTerms::entry
  // Of a site that needs the registers which its call began with, and of the entry that keeps them.
  std::optional<Pairing> registers;
};

class Compiler {
 public:
  // Appends the question's tests to those of the run.
  Compiler(const Question& question, QuestionId id, const Terms& terms, const Binder& binder,
           std::uint8_t during_scope, std::vector<hit_test>& tests);

  // None for a site with more values than a hit can hold. Starts come before their ends.
  std::optional<HitProgram> compile(const SiteValues& values, const BoundSite& bound,
                                    const SiteDuty& duty);

  // What the host does with a record that is unjudged. Its inputs are the terms. It emits a record
  // for an event that passes.
  [[nodiscard]] HitProgram judge() const;

 private:
  class Writer;

  const Question& question_;
  QuestionId id_;
  const Terms& terms_;
  const TermInfos& during_terms_;
  DuringSteps during_;
  std::size_t first_test_;
  std::vector<bool> starts_have_text_;  // by term
  std::uint8_t identity_size_ = 8;      // the least at any start
};

}  // namespace sdt
