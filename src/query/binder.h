// Finds what the names of a question mean at each site, and the names that mean nothing anywhere.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "query/plan.h"
#include "query/question.h"

namespace sdt {

class Binder {
 public:
  explicit Binder(const Question& question);

  Binding bind(const Site& site, Role role);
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
    std::string lacking;  // the first probe that has no use for it
  };

  Test bind_test(const Comparison& comparison, Use& use, const Site& site, Role role);
  Field bind_key(Use& use, const Site& site, Role role);
  Field bind_measure(Use& use, const Site& site, Role role);
  static void record_found(Use& use, const Site& site, Field field);
  static void record_lack(Use& use, const Site& site, std::string misfit = {});
  void remember_arguments(const Site& site);
  [[nodiscard]] std::string what_exists(const std::string& wanted) const;

  const Question& question_;
  std::vector<Use> uses_;  // the tests, the keys, the measure, what is shown
  std::map<std::string, std::vector<Argument>> arguments_;  // of the first few probes
  bool has_bound_ = false;
};

}  // namespace sdt
