// What a source leaves to the host. Of a live hit that is at most the filter and the adding up; of
// a recorded one, its whole program.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "query/planner.h"
#include "query/totals.h"
#include "source/record_decoder.h"

struct hit_input;

namespace sdt {

class Host {
 public:
  Host(const Planner& planner, EventSink& sink, DecodingHelpers helpers = {});
  ~Host();

  // The record of a hit. False for one that makes no sense.
  bool receive(RecordWords record, const Origin& origin);
  // The record of a start that is still open when the run ends. It is a loss or an event.
  void abandon(std::span<std::uint64_t> record, std::uint64_t time);

  // Each thread's hits must come in order; threads may interleave in any way.
  void run(const SitePlan& plan, const Origin& origin, const hit_input* inputs);
  // The thread's open starts will get no end. 0 stands for all threads.
  void forget_starts(std::uint32_t tid);

  std::vector<Row> take_totals(QuestionId question);
  [[nodiscard]] Losses losses(QuestionId question) const;

 private:
  class Machine;

  Machine& machine();
  void judge(const Event& event);
  void receive_emitted(const Origin& origin);

  const Planner& planner_;
  EventSink& sink_;
  RecordDecoder decoder_;
  std::unique_ptr<Machine> machine_;  // most live runs need none
  std::string packed_stack_;
  std::vector<std::uint64_t> abandoned_;  // by question
};

// `value` as a step HIT_OP_INPUT takes it.
hit_input make_input(const Value& value, Type type);

}  // namespace sdt
