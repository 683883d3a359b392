// What a source leaves to the host. Of a live hit that is at most the filter and the adding up; of
// a recorded one, its whole program.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "query/planner.h"
#include "query/totals.h"
#include "source/record_decoder.h"

struct hit_input;

namespace sdt {

class HostMachine;

class Host {
 public:
  // Gives a copy of the record of each start that is open, with a time as an Event's.
  using StartVisitor = std::function<void(std::span<std::uint64_t>)>;
  using StartLister = std::function<void(const StartVisitor&)>;

  // Without `list_starts`, the starts are those of run().
  Host(const Planner& planner, EventSink& sink, DecodingHelpers helpers = {},
       StartLister list_starts = {});
  ~Host();

  // The record of a hit. False for one that makes no sense.
  bool receive(RecordWords record, const Origin& origin);
  // The record of a start that will get no end. It is a loss or an event, or stays open.
  void abandon(std::span<std::uint64_t> record);
  // No hit comes any more: gives up the starts that are open, or delivers them.
  void finish(std::uint64_t now);

  // Each thread's hits must come in order; threads may interleave in any way.
  void run(const SitePlan& plan, const Origin& origin, const hit_input* inputs);
  // The thread's open starts will get no end. 0 stands for all threads.
  void forget_starts(std::uint32_t tid);

  std::vector<Row> take_totals(QuestionId question, std::uint64_t now);
  [[nodiscard]] Losses losses(QuestionId question) const;

 private:
  HostMachine& machine();
  // Null unless it is a start's.
  [[nodiscard]] const SitePlan* plan_of_start(RecordWords record) const;
  void keep_open(RecordWords record, std::uint64_t time);
  void report_open(QuestionId question, std::uint64_t now);
  void judge(const Event& event);
  void receive_emitted(const Origin& origin);

  const Planner& planner_;
  EventSink& sink_;
  RecordDecoder decoder_;
  StartLister list_starts_;
  std::unique_ptr<HostMachine> machine_;  // most live runs need none
  std::string packed_stack_;
  std::vector<Losses> losses_;  // by question
  // For Question::reports_open: the records of starts whose threads have ended, one after another.
  std::vector<std::uint64_t> orphans_;
  std::optional<std::uint64_t> end_time_;
};

// `value` as a step HIT_OP_INPUT takes it.
hit_input make_input(const Value& value, Type type);

}  // namespace sdt
