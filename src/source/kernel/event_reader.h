// Reads what the BPF program sends: the records of hits, and what their keys stand for.
#pragma once

#include <cstdint>
#include <map>

#include "source/host.h"
#include "source/kernel/program.h"
#include "source/kernel/ring.h"
#include "source/kernel/starts_reader.h"
#include "source/row_builder.h"
#include "source/source.h"
#include "stack/unwinder.h"

namespace sdt::kernel {

class EventReader {
 public:
  EventReader(const Program& program, const SourceSetup& setup, Unwinder& unwinder,
              const StartsReader& starts);

  [[nodiscard]] const Ring& ring() const { return ring_; }
  [[nodiscard]] const Ring& key_ring() const { return key_ring_; }
  void read_batch();
  void drain();
  void read_key_texts();

  // Has the answers that the kernel could not work out.
  [[nodiscard]] Host& host() { return host_; }
  KeyTexts take_key_texts(QuestionId question, std::uint64_t generation);
  // As in DecodingHelpers.
  const Stack* name_stack(std::uint64_t number);
  HistoryCuts read_history(std::uint64_t since, const BreakListener& on_break);
  [[nodiscard]] const KeptRecords& kept() const { return kept_; }

 private:
  void tell_of_break(std::uint32_t tid);
  void handle(Bytes message);
  DecodingHelpers helpers();

  EventSink& sink_;
  Unwinder& unwinder_;
  SharedMemory<std::uint64_t> unwind_words_;
  Ring ring_;
  Ring key_ring_;
  Host host_;
  const Planner& planner_;
  KeptRecords kept_;
  std::uint32_t gaps_ = 0;
  std::map<std::uint32_t, KeyTexts> key_texts_;  // by their records' subject
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> stacks_;
};

}  // namespace sdt::kernel
