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
  TotalsReader(const Program& program, EventReader& events);

  // All that was counted since the last call, while the program goes on counting.
  std::vector<Row> take(std::size_t site_count);
  // `is_final`: the starts that are open now will never end.
  [[nodiscard]] Losses losses(bool is_final) const;

 private:
  void take_site_counts(std::size_t site_count, std::vector<Row>& rows);
  void take_rows(std::vector<Row>& rows);

  const Program& program_;
  EventReader& events_;
  SharedMemory<std::uint64_t> site_counts_;
  std::vector<std::uint64_t> counts_taken_;
};

}  // namespace sdt::kernel
