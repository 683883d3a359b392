// A question answered in user space, from raw hits: pairing, filter and totals.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "query/event.h"
#include "query/question.h"
#include "query/totals.h"

namespace sdt {

class Aggregator;
class OpenStarts;

class Evaluator {
 public:
  // `sink` gets the matches of Answer::events.
  Evaluator(const Question& question, EventSink& sink);
  ~Evaluator();

  // Each thread's hits must come in order; threads may interleave in any way.
  void feed(const Event& hit);
  // For Question::only_counts_sites(), where an engine has counted by itself.
  void add_count(const SitePlan& site, std::uint64_t count);

  // The thread ended or called exec: its open starts are unended.
  void forget_thread(std::uint32_t tid);
  // Hits of this thread were dropped here, so its open starts might meet the wrong ends.
  void note_gap(std::uint32_t tid) { forget_thread(tid); }
  // All open starts are unended.
  void finish();

  std::vector<Row> take_totals();
  // Losses::events stays 0: that is the engine's to count.
  [[nodiscard]] Losses losses() const;

 private:
  void route(const Event& hit);
  void judge(const Event& event);

  const Question& question_;
  EventSink& sink_;
  std::unique_ptr<Aggregator> aggregator_;
  std::unique_ptr<OpenStarts> starts_;
  std::uint64_t unreadable_ = 0;
  std::uint64_t cut_strings_ = 0;
};

}  // namespace sdt
