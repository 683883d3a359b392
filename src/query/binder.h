// Finds what the names of a question mean at each site, and the names that mean nothing anywhere.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "query/question.h"
#include "query/site_values.h"
#include "query/terms.h"

namespace sdt {

// What a site has of a question's values.
struct BoundSite {
  std::vector<Field> terms;                          // by slot
  std::vector<std::pair<std::string, Field>> shown;  // what its events show, and by which name
};

class Binder {
 public:
  Binder(const Question& question, const Terms& terms);

  // For Terms::identity without --match: an end's names must be noted before its start is bound.
  void note_end(const Site& site);
  // The name that starts and ends are checked by; empty if they have none in common.
  [[nodiscard]] const std::string& shared_name() const { return shared_name_; }

  BoundSite bind(const SiteValues& values, Role role);
  [[nodiscard]] bool has_bound() const { return has_bound_; }

  // For the first name that has fitted none of the sites so far.
  [[nodiscard]] std::optional<UsageError> unknown_name() const;
  // One line for each name that has fitted some of the sites but not all.
  [[nodiscard]] std::vector<std::string> gaps() const;

 private:
  // One place where the question names a value.
  struct Use {
    std::string flag;
    std::string name;
    std::size_t column = 0;  // in the filter
    bool has_fitted = false;
    std::string misfit;   // why a value of that name could not serve
    std::string remedy;   // for that, if it is not the usual one
    std::string lacking;  // the first probe that has no use for it
  };

  void bind_test(std::size_t index, Use& use, const SiteValues& values, Field& field) const;
  void bind_measure(Use& use, const SiteValues& values, Field field) const;
  void bind_shown(std::vector<Use>::iterator use, const SiteValues& values, Role role,
                  BoundSite& bound) const;
  Field bind_match(const SiteValues& values, Role role);
  Field bind_shared_name(const SiteValues& values, Role role);
  static void record(Use& use, const SiteValues& values, Field field);
  static void record_lack(Use& use, const Site& site, std::string misfit = {});
  void remember_names(const SiteValues& values);
  [[nodiscard]] std::string what_exists(const std::string& wanted) const;

  const Question& question_;
  const Terms& terms_;
  std::vector<hit_test> tests_;
  std::vector<Use> uses_;  // the tests, the keys, the measure, what is shown, the matches
  std::set<std::string> names_at_ends_;
  std::set<std::string> end_probes_;
  std::string shared_name_;
  std::optional<bool> matches_text_;
  std::map<std::string, std::vector<ValueInfo>> names_;  // of the first few probes
  bool has_bound_ = false;
};

}  // namespace sdt
