// What makes an answer partial or doubtful, for those who read only its JSON or only its text.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "query/planner.h"
#include "report/summary.h"

namespace sdt {

// Each appends one line.
void append_json_warning(std::string& out, std::string_view message);
void append_json_skip(std::string& out, const SkippedSites& skipped);
void append_json_loss(std::string& out, std::string_view reason, std::uint64_t count);

// Warns of the first `<unavailable>` of each argument, with the reason.
class UnavailableValues {
 public:
  explicit UnavailableValues(Planner& planner) : planner_(planner) {}

  void check(const Event& event);
  void check(const Summary& summary);

 private:
  bool is_new(const Value& value, const Argument& argument);
  void tell(const std::string& probe, const Value& value, const Argument& argument);

  Planner& planner_;
  std::set<std::pair<const Argument*, Value::State>> seen_;
  std::set<std::pair<std::string, std::string>> told_;  // probes and names, which sites share
};

}  // namespace sdt
