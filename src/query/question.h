// What the user wants to know, in the form that does not depend on any site or source.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "query/filter.h"
#include "site/description.h"

namespace sdt {

constexpr std::size_t kMaxKeys = 8;
constexpr std::size_t kMaxShown = 24;
constexpr std::uint32_t kDefaultStringSize = 4096;
constexpr std::uint32_t kMaxStringSize = 65536;

// Dense, from 0.
enum class QuestionId : std::uint8_t {};

constexpr std::size_t raw(QuestionId id) { return static_cast<std::size_t>(id); }

// A value that an output has a column or a member for.
struct Column {
  std::string label;  // what outputs call it
  std::string name;
};

// A start and its end have these values equal, and may be on any threads of a process.
struct MatchNames {
  std::string at_start;
  std::string at_end;
};

// A *hit* is one firing of a site. A *match* is a hit that passes the filter or, with `pairs`, a
// start and its end that pass it together.
struct Question {
  enum class Answer : std::uint8_t {
    events,  // each match goes to the EventSink
    totals,  // matches are counted by site, keys and stack
  };
  enum class Purpose : std::uint8_t {
    report,
    timeline,   // without pairs or a filter, sites pair by names such as `x__start` and `x__done`
    tree,       // each hit has what is needed to nest calls and spans
    recording,  // each site has its own shown values, and what is needed to pair it later
  };

  std::vector<Description> probes;  // with none, every marker of an executable
  std::vector<Description> ends;
  // Only hits between one of these and one of `until`, on their thread, count.
  std::vector<Description> during;
  std::vector<Description> until;
  // What a recording keeps whatever the filter and `during` say, so that they can be asked again.
  std::vector<Description> also_recorded;

  Answer answer = Answer::events;
  Purpose purpose = Purpose::report;
  Filter filter;
  std::vector<Column> keys;
  std::optional<std::string> measure;  // "duration" for a latency
  bool sums = false;  // only the sum of `measure` matters, and every match is counted
  std::optional<std::vector<Column>> shown;  // what events have in place of the arguments
  bool pairs = false;
  std::optional<MatchNames> match;
  bool reports_open = false;  // its matches are the starts that have no end yet
  bool stack = false;         // of the hit; for a pair, of its start
  // It has the probes of the question before it, which alone counts and reports their sites.
  bool is_companion = false;
  bool takes_inlined = false;  // with wildcards too
  bool is_trigger = false;     // each match asks for a snapshot
  // Of a recording that keeps only its latest matches, in its source, until they are asked for.
  std::uint64_t kept_bytes = 0;

  // The planner sets these before it confirms.
  bool has_spans = false;   // a probe is a span, whose matches are pairs even without `pairs`
  bool may_match = false;   // some starts may be found by a value, on any thread
  bool has_scopes = false;  // some hit may be stored for a later one
  bool has_pairs = false;   // some match may be a pair
  std::optional<Look> measure_look;  // plain unless all sites agree

  [[nodiscard]] bool is_recorded() const { return purpose == Purpose::recording; }
  [[nodiscard]] bool is_tree() const { return purpose == Purpose::tree; }
  // Of threads and processes.
  [[nodiscard]] bool needs_names() const { return purpose == Purpose::timeline || is_recorded(); }
  [[nodiscard]] bool has_histograms() const { return measure && !sums; }
  [[nodiscard]] bool pairs_by_name() const {
    return purpose == Purpose::timeline && !pairs && !reports_open && filter.branches.empty();
  }
  // Hits add themselves to a table of rows.
  [[nodiscard]] bool has_table() const {
    return answer == Answer::totals && !reports_open && (!counts_by_site() || has_pairs);
  }
  // The row of a hit that is no pair needs nothing but a site.
  [[nodiscard]] bool counts_by_site() const {
    return answer == Answer::totals && keys.empty() && !measure && !pairs && !stack &&
           !reports_open;
  }
  // Nothing of a hit matters but its site.
  [[nodiscard]] bool only_counts_sites() const {
    return counts_by_site() && filter.branches.empty() && !has_scopes;
  }
};

}  // namespace sdt
