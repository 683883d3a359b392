// The cells of one question's table become Rows.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "hit/tables.h"
#include "query/planner.h"
#include "query/totals.h"

namespace sdt {

// What the hashes in a table's keys stand for.
using KeyTexts = std::unordered_map<std::uint64_t, std::string>;

class RowBuilder {
 public:
  using StackNamer = std::function<const Stack*(std::uint64_t number)>;
  RowBuilder(const Planner& planner, QuestionId question, StackNamer name_stack);

  [[nodiscard]] std::uint32_t key_count() const { return key_count_; }
  // False for a cell of another question, or one that makes no sense.
  bool add(const hit_cell_key& key, const hit_cell& cell, const KeyTexts& texts);
  std::vector<Row> take() { return std::move(rows_); }

 private:
  [[nodiscard]] bool is_ours(std::uint32_t site) const;
  [[nodiscard]] bool is_pair(const hit_cell_key& key) const;
  [[nodiscard]] Row new_row(const hit_cell_key& key, const KeyTexts& texts) const;

  const SiteTable& sites_;
  QuestionId id_;
  const Question& question_;
  std::uint32_t key_count_;
  StackNamer name_stack_;
  std::vector<Row> rows_;
  std::unordered_map<std::string, std::size_t> row_of_;
};

}  // namespace sdt
