// The latest records of a question, for a source whose target cannot keep them itself.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "source/record_decoder.h"

namespace sdt {

// By tid, with 0 for all threads: hits before this time may have been overwritten.
using HistoryCuts = std::map<std::uint32_t, std::uint64_t>;
// As EventSink::on_break().
using BreakListener = std::function<void(std::uint32_t tid)>;

class KeptRecords {
 public:
  explicit KeptRecords(std::uint64_t bytes) : most_bytes_(bytes) {}

  void add(RecordWords record, const Origin& origin);
  void add_break(std::uint32_t tid) { add({}, {.time = latest_, .tid = tid}); }

  using Visitor = std::function<void(RecordWords, const Origin&)>;
  HistoryCuts read(std::uint64_t since, const Visitor& visit, const BreakListener& on_break) const;
  [[nodiscard]] std::uint64_t turnover() const { return turnover_; }

 private:
  // Each record follows its thread, its time, and its size in words.
  struct Block {
    std::vector<std::uint64_t> words;
    std::uint64_t latest = 0;
  };

  std::uint64_t most_bytes_;
  std::deque<Block> blocks_;
  std::uint64_t bytes_ = 0;
  std::uint64_t turnover_ = 0;
  std::uint64_t latest_ = 0;
  std::uint64_t cut_ = 0;
};

}  // namespace sdt
