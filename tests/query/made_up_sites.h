// Sites and hits that come from no file. Their programs run on the host, as a recording's do.
#pragma once

#include <bit>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "hit/host.h"
#include "source/host.h"

namespace sdt::test {

inline Value number(std::int64_t value) { return {.bits = static_cast<std::uint64_t>(value)}; }
inline Value real(double value) { return {.bits = std::bit_cast<std::uint64_t>(value)}; }
inline Value text(std::string_view value) { return {.bits = 0x1000, .text = value}; }

// Each is a name and a type's name.
using Parameters = std::vector<std::pair<std::string, std::string>>;

inline RecordedSite made_up_marker(const std::string& name, const Parameters& parameters) {
  RecordedSite made{.site = {.provider = "made", .name = name}};
  for (const auto& [arg, type_name] : parameters) {
    const Type type = parse_type(type_name).value_or(Type{});
    const auto index = static_cast<std::uint8_t>(made.values.size());
    made.site.args.push_back({.name = arg, .type = type, .location = Register{"ax"}});
    made.values.push_back({.name = arg, .type = type, .slot = index, .argument = index});
  }
  return made;
}

// A hit of it has one more value: its frame.
inline RecordedSite made_up_function(const std::string& function, SiteKind kind,
                                     const Parameters& parameters) {
  RecordedSite made = made_up_marker(kind == SiteKind::entry ? "entry" : "return", parameters);
  made.site.kind = kind;
  made.site.function = function;
  made.site.in_function.start = LinkAddr{std::hash<std::string>{}(function)};
  made.pairing.frame = made.values.size();
  return made;
}

inline std::vector<Column> columns(const std::vector<std::string>& names) {
  std::vector<Column> made;
  made.reserve(names.size());
  for (const std::string& name : names) made.push_back({name, name});
  return made;
}

class MadeUpRun : public EventSink {
 public:
  struct Match {
    std::uint64_t first_arg = 0;  // of the start, for a pair
    std::uint64_t duration = 0;
    bool operator==(const Match&) const = default;
  };

  MadeUpRun(Question question, std::vector<RecordedSite> sites)
      : file_{.file = {.path = "made", .is_executable = true}, .sites = std::move(sites)},
        planner({std::move(question)}, {}),
        host(planner, *this) {
    planner.plan(file_);
  }

  // Of the site with this index. The clock moves on by one with each hit.
  void hit(std::size_t site, const std::vector<Value>& values, std::uint32_t tid = 1) {
    const RecordedSite& recorded = file_.sites.at(site);
    std::vector<hit_input> inputs;
    inputs.reserve(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      inputs.push_back(
          make_input(values[i], i < recorded.values.size() ? recorded.values[i].type : Type{}));
    }
    ++now_;
    for (const SitePlan* plan : planner.sites().all()) {
      if (plan->recorded == &recorded) host.run(*plan, {now_, 1, tid}, inputs.data());
    }
  }

  void on_event(const Event& event) override {
    const Event& first = first_hit(event);
    const auto& arguments = first.plan->program->arguments;
    matches.push_back(
        {arguments.empty() ? 0 : first.values[arguments[0].slot].bits, event.time - first.time});
  }

  std::vector<Row> take_totals() { return host.take_totals({}, now_); }
  [[nodiscard]] Losses losses() const { return host.losses({}); }

 private:
  RecordedFile file_;
  std::uint64_t now_ = 0;

 public:
  Planner planner;
  Host host;
  std::vector<Match> matches;
};

inline Histogram histogram_of(const std::string& type, const std::vector<Value>& values) {
  MadeUpRun run({.answer = Question::Answer::totals, .measure = "x"},
                {made_up_marker("probe", {{"x", type}})});
  for (const Value& value : values) run.hit(0, {value});
  Histogram all;
  for (const Row& row : run.take_totals()) all.merge(row.histogram);
  return all;
}

}  // namespace sdt::test
