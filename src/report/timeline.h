// Events in the Trace Event format, which Perfetto and Chromium's trace viewer read.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/output.h"
#include "query/planner.h"
#include "query/question.h"
#include "report/event_json.h"

namespace sdt {

// A pair is a slice and any other event an instant. A question without pairs or a filter is paired
// here, by names such as `query__start` and `query__done`.
class Timeline : public EventSink {
 public:
  Timeline(const std::string& path, const Question& question, const Planner& planner);

  void on_event(const Event& event) override;
  // Ends the document.
  void finish();

  Output& output() { return output_; }

 private:
  struct Mark {
    std::string name;
    std::string args;  // the members of its object
    std::uint64_t time = 0;
    std::uint64_t stack_pointer = 0;
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
  };
  struct SiteName {
    std::string stem;  // "postgresql:query"
    Role role = Role::single;
  };
  using Track = std::pair<std::uint32_t, std::string>;  // a thread and a stem

  void learn_new_sites();
  Mark make_mark(const Event& event);
  void open(const Track& track, Mark start);
  bool close(const Track& track, const Mark& end);
  void write_open_starts();
  void write_instant(const Mark& mark);
  void write_slice(const Mark& start, std::uint64_t end_time, const std::string& end_args);
  void write(const Mark& mark, std::string_view phase, std::string_view more_args);

  Output output_;
  const Question& question_;
  const Planner& planner_;
  HitJson hits_;
  std::vector<SiteName> names_;       // by SiteId
  std::map<std::string, int> stems_;  // bit 0: it has a start; bit 1: an end
  std::map<Track, std::deque<Mark>> open_;
  std::size_t open_bytes_ = 0;
  bool is_empty_ = true;
};

}  // namespace sdt
