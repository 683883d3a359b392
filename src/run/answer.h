// What is made of one Question: printed events, totals, a timeline or a recording.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "report/doubts.h"
#include "run/channel.h"
#include "run/outlets.h"
#include "run/probe_cost.h"
#include "run/request.h"

namespace sdt {

constexpr mode_t kOwnerAlone = 0600;  // for files that hold the program's data

struct AnswerSetup {
  Planner& planner;
  QuestionId id{};
  unsigned number = 0;  // as the user counts questions; 0 where there is only one
  Outlets& outlets;
  UnavailableValues& unavailable;
  Channel* printed = nullptr;  // where the user's question prints, if it does
  Channel* channel = nullptr;  // where this answer goes; null if it has only files of its own
  bool is_replay = false;
  Output* flame = nullptr;  // where it draws a flame graph, if it does
};

class Answer {
 public:
  explicit Answer(const AnswerSetup& setup)
      : setup_(setup), question_(setup.planner.question(setup.id)) {}
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;
  virtual ~Answer() = default;

  // The probes are attached.
  virtual void begin(std::uint64_t /*now*/, Engine /*engine*/) {}
  // Drops it, and counts that, while too much waits for the reader.
  void take(const Event& event);
  void take(const PlainHits& hits);
  virtual void on_break(std::uint32_t /*tid*/) {}
  virtual void on_thread_name(const ThreadName& /*thread*/) {}
  virtual void on_warning(std::string_view /*text*/) {}
  virtual void on_skipped(const SkippedSites& /*skipped*/) {}
  virtual void on_turned_off(const TurnedOff& /*off*/) {}
  // A match of any question that is a trigger.
  virtual void on_trigger(const Event& /*event*/) {}
  virtual void on_target_killed(int /*signal*/) {}

  // Called several times a second, and no later than next_due().
  virtual void on_time(Source& /*source*/, std::uint64_t /*now*/) {}
  [[nodiscard]] virtual std::uint64_t next_due() const { return UINT64_MAX; }
  // Tracing is about to end.
  virtual void stop() {}
  virtual void finish(Source& /*source*/, std::uint64_t /*end_time*/) {}
  // Throws what has gone wrong on the way, once all answers are finished.
  virtual void check_success() const {}

  // Tells of what is new since the last call. Until `is_final`, only of what is urgent.
  void report_losses(Source& source, bool is_final);

  [[nodiscard]] bool is_read_in_time() const;
  [[nodiscard]] virtual bool has_reader() const;
  [[nodiscard]] bool is_empty() const { return matches_ == 0; }
  [[nodiscard]] const AnswerSetup& setup() const { return setup_; }
  [[nodiscard]] const Question& question() const { return question_; }

 protected:
  virtual void on_event(const Event& /*event*/) {}
  virtual void on_plain_hits(const PlainHits& /*hits*/) {}
  [[nodiscard]] virtual bool has_interval() const { return false; }
  [[nodiscard]] Losses losses(Source& source) const;

  AnswerSetup setup_;
  const Question& question_;
  Losses own_losses_;  // of what it could not take
  std::uint64_t matches_ = 0;
  ProbeCostCheck probe_cost_;

 private:
  // Counts them as matches, or as lost.
  bool admit(std::uint64_t count);
  [[nodiscard]] bool pairs_by_nesting() const;
  void tell_of_doubts(Source& source, const Losses& totals, const std::string& lead, bool is_final);

  Losses reported_;
  mutable bool reader_lagged_ = false;
  bool has_told_of_crossing_ = false;
  bool has_told_of_overlap_ = false;
  bool has_dropped_ = false;  // the latest event
};

}  // namespace sdt
