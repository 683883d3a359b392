// What the BPF program has counted becomes Rows.
#pragma once

#include <cstdint>
#include <vector>

#include "query/totals.h"
#include "source/kernel/event_reader.h"
#include "source/kernel/program.h"

namespace sdt::kernel {

class TotalsReader {
 public:
  TotalsReader(const Program& program, const Planner& planner, EventReader& events);

  // All that was counted since the last call, while the program goes on counting.
  std::vector<Row> take(QuestionId question);
  [[nodiscard]] Losses losses(QuestionId question) const;
  std::vector<SiteCost> take_costs();

 private:
  void take_site_counts(QuestionId question, std::vector<Row>& rows);
  void take_cells(QuestionId question, std::vector<Row>& rows);

  const Program& program_;
  const Planner& planner_;
  EventReader& events_;
  SharedMemory<std::uint64_t> site_counts_;
  SharedMemory<std::uint64_t> site_traps_;
  std::vector<std::uint64_t> counts_taken_;
};

}  // namespace sdt::kernel
