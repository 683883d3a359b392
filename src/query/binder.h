// Finds what the names of a question mean at each site, and the names that mean nothing anywhere.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "query/question.h"
#include "query/shared_name.h"
#include "query/site_values.h"
#include "query/terms.h"

namespace sdt {

// What a site has of a question's values.
struct BoundSite {
  struct Shown {
    std::string label;  // empty for its own name
    Field field;
    std::string reads;  // as in ValueInfo
    std::string part_of;
  };

  // Of all its fields that have one.
  [[nodiscard]] std::vector<Formula> formulas(const SiteValues& values) const;

  std::vector<Field> terms;  // by slot
  std::vector<Shown> shown;  // what its events show beside the terms
  Field during_identity;     // as Terms::identity, for a start or an end of Question::during
};

class Binder {
 public:
  Binder(const Question& question, const Terms& terms);

  // Before any start of its file is bound.
  void note_arguments(const Site& site);
  void note_end(const Site& site, Role role);
  // What the starts and ends of pairs are checked by, without --match; empty if there is nothing.
  [[nodiscard]] const std::string& shared_name() const { return shared_name_.name(); }
  // What they are like at the first start of Question::during that has them.
  [[nodiscard]] const TermInfos& during_terms() const { return during_terms_; }
  // The same of the starts of pairs.
  [[nodiscard]] const TermInfos& start_terms() const { return start_terms_; }
  [[nodiscard]] const std::set<std::string>& argument_names() const { return argument_names_; }
  // One for each of Filter::comparisons.
  [[nodiscard]] const std::vector<hit_test>& tests() const { return tests_; }

  BoundSite bind(const SiteValues& values, Role role);
  [[nodiscard]] bool has_bound() const { return has_bound_; }

  // For the first name that has fitted none of the sites so far.
  [[nodiscard]] std::optional<UsageError> unknown_name() const;
  // One line for each name that has fitted some of the sites but not all, or may not mean what it
  // seems to.
  [[nodiscard]] std::vector<std::string> gaps() const;

 private:
  // One place where the question names a value.
  struct Use {
    std::string flag;
    std::string name;
    std::optional<std::uint8_t> slot;  // of its term
    std::size_t column = 0;            // in the filter
    bool has_fitted = false;
    std::string misfit;               // why a value of that name could not serve
    std::string remedy;               // for that, if it is not the usual one
    std::string lacking;              // the first probe that has no use for it
    std::optional<ValueFault> fault;  // the most telling one
  };

  void bind_terms(const SiteValues& values, Role role, BoundSite& bound);
  [[nodiscard]] bool is_checked(std::uint8_t slot, Field field, Role role) const;
  void bind_test(std::size_t index, Use& use, const SiteValues& values, Field& field);
  void bind_measure(Use& use, const SiteValues& values, Field field);
  void bind_shown(const SiteValues& values, BoundSite& bound);
  void show(const std::string& label, Field field, const SiteValues& values, BoundSite& bound);
  void note_fault(Use& use, const SiteValues& values, Role role) const;
  void bind_recorded(const SiteValues& values, Role role, BoundSite& bound);
  [[nodiscard]] Field find(const std::string& name, const SiteValues& values, Role role) const;
  Field bind_match(const SiteValues& values, Role role);
  void record(Use& use, const SiteValues& values, Field field);
  static void record_lack(Use& use, const Site& site, std::string misfit = {});
  void remember_names(const SiteValues& values, Role role);
  [[nodiscard]] std::string what_exists(const std::string& wanted) const;

  const Question& question_;
  const Terms& terms_;
  std::vector<hit_test> tests_;
  std::vector<Use> uses_;  // the tests, the keys, the measure, what is shown, the matches
  SharedName shared_name_;
  SharedName during_name_;
  TermInfos during_terms_;
  TermInfos start_terms_;
  std::set<std::string> asked_names_;
  std::set<std::string> argument_names_;  // those of them that some site has
  std::set<std::string> remarks_;
  std::optional<bool> matches_text_;
  std::map<std::string, std::vector<ValueInfo>> names_;  // of the first few probes
  bool has_bound_ = false;
};

}  // namespace sdt
