// Collects what the agents leave in the shared memory: records, counters, tables and open starts.
#pragma once

#include <cstdint>
#include <vector>

#include "source/host.h"
#include "source/inprocess/images.h"
#include "source/inprocess/pid_translator.h"
#include "source/inprocess/ring_reader.h"
#include "source/inprocess/thread_names.h"
#include "source/source.h"
#include "source/store_reader.h"

namespace sdt::inprocess {

class Collector : private RingSink {
 public:
  Collector(const SourceSetup& setup, const RingMemory& memory);

  [[nodiscard]] RingReader& reader() { return reader_; }
  [[nodiscard]] PidTranslator& pids() { return pids_; }
  [[nodiscard]] Images& images() { return images_; }
  [[nodiscard]] ThreadNames& names() { return names_; }

  // No hit begins any more. Delivers the rest, and gives up the starts that are open.
  void finish();
  std::vector<Row> take_totals(QuestionId question);
  [[nodiscard]] Losses losses(QuestionId question) const;
  HistoryCuts read_history(std::uint64_t since, const BreakListener& on_break);
  std::vector<SiteCost> take_costs();

  // Some events have no exact time, since their thread could read no clock.
  [[nodiscard]] bool has_untimed_events() const { return has_untimed_events_; }
  // Places in the shared memory that the target must have overwritten.
  [[nodiscard]] std::uint64_t damaged() const {
    return reader_.damaged() + store_.damaged() + damaged_history_;
  }

 private:
  class HistorySink;

  bool receive(const RawHit& hit, const RingOwner& owner);
  void on_owner(std::uint32_t queue, const RingOwner& owner) override;
  void on_gap(std::uint32_t queue) override;
  bool on_hit(const RawHit& hit) override;
  std::span<const PlainForm> plain_forms() override;
  void on_plain_hits(std::uint32_t queue, PlainHits hits) override;

  void take_site_counts(QuestionId question, std::vector<Row>& rows);
  void await_hits_at_tables();
  DecodingHelpers helpers();
  void list_starts(const Host::StartVisitor& visit);

  const Planner& planner_;
  EventSink& sink_;
  const RingMemory& memory_;
  PidTranslator pids_;
  Images images_;
  ThreadNames names_;
  Host host_;
  RingReader reader_;
  StoreReader store_;
  std::vector<RingOwner> owners_;           // by queue
  std::uint64_t namespace_of_record_ = 0;   // the one in hand
  std::vector<std::uint64_t> counted_;      // by site
  std::vector<std::uint64_t> stuck_turns_;  // by slot
  std::vector<PlainForm> plain_forms_;
  std::uint64_t damaged_history_ = 0;
  std::uint64_t open_calls_ = 0;  // at the end
  bool has_untimed_events_ = false;
};

}  // namespace sdt::inprocess
