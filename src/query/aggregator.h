// Adds matches up into rows, in bounded memory.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/event.h"
#include "query/question.h"
#include "query/totals.h"

namespace sdt {

// The strings and stacks of all rows that an engine holds between two calls of take_totals().
constexpr std::size_t kMaxKeyBytes = 32 << 20;

class Aggregator {
 public:
  explicit Aggregator(const Question& question) : question_(question) {}

  void add(const Event& match);
  void add_count(SiteId site, std::uint64_t count) {
    if (raw(site) >= site_counts_.size()) site_counts_.resize(raw(site) + 1);
    site_counts_[raw(site)] += count;
  }

  // Leaves the table empty.
  std::vector<Row> take();
  [[nodiscard]] const Losses& losses() const { return losses_; }

 private:
  Row* find_row(const Event& match);
  [[nodiscard]] Row new_row(const Event& match) const;

  const Question& question_;
  std::vector<std::uint64_t> site_counts_;  // the rows that need nothing but a site
  std::vector<Row> rows_;
  std::unordered_map<std::string, std::size_t> row_of_;
  std::string key_;  // kept for its buffer
  std::size_t key_bytes_ = 0;
  std::size_t buckets_ = 0;
  Losses losses_;
};

// What makes two stacks the same row: their frames, without the addresses of any one process.
void append_stack_key(const Stack& stack, std::string& key);

}  // namespace sdt
