// Says why a value is unavailable, for those who read only an answer's text.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "query/planner.h"
#include "report/summary.h"

namespace sdt {

// Warns of the first `<unavailable>` of each argument, with the reason.
class UnavailableValues {
 public:
  explicit UnavailableValues(Planner& planner) : planner_(planner) {}

  void check(const Event& event);
  void check(const Summary& summary);

 private:
  bool is_new(const Value& value, const ValueInfo& info);
  void tell(const std::string& probe, const Value& value, const ValueInfo& info);

  Planner& planner_;
  std::set<std::pair<const ValueInfo*, Value::State>> seen_;
  std::set<std::pair<std::string, std::string>> told_;  // probes and names, which sites share
};

}  // namespace sdt
