// A value by which to notice that the latest start was not the one that an end belongs to: the
// first integer or pointer that both have by one name.
#pragma once

#include <set>
#include <string>

#include "query/site_values.h"

namespace sdt {

class SharedName {
 public:
  // An end's names must be noted before its start is bound.
  void note_end(const Site& site);
  Field bind(const SiteValues& values, bool is_start);
  // Empty if they have none in common.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::set<std::string> names_at_ends_;
  std::set<std::string> end_probes_;
  std::string name_;
};

}  // namespace sdt
