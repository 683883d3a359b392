// Reads what the BPF program sends: the records of hits, and the texts of keys.
#pragma once

#include <cstdint>
#include <map>

#include "source/host.h"
#include "source/kernel/program.h"
#include "source/kernel/ring.h"
#include "source/row_builder.h"
#include "source/source.h"
#include "stack/unwinder.h"

namespace sdt::kernel {

class EventReader {
 public:
  EventReader(const Program& program, const SourceSetup& setup, Unwinder& unwinder);

  [[nodiscard]] const Ring& ring() const { return ring_; }
  [[nodiscard]] const Ring& key_ring() const { return key_ring_; }
  void read_batch();
  void drain();
  void read_key_texts();

  // Has the answers that the kernel could not work out.
  [[nodiscard]] Host& host() { return host_; }
  KeyTexts take_key_texts(QuestionId question, std::uint64_t generation);

 private:
  void handle(Bytes message);

  EventSink& sink_;
  Ring ring_;
  Ring key_ring_;
  Host host_;
  std::uint32_t gaps_ = 0;
  std::map<std::uint32_t, KeyTexts> key_texts_;  // by their records' subject
};

}  // namespace sdt::kernel
