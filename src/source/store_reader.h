// Reads what hit programs have left in a native store. In process the target can write anything
// there at any moment, so nothing in it is trusted.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "hit/native/store.h"
#include "query/planner.h"
#include "query/totals.h"
#include "source/row_builder.h"

namespace sdt {

// The chains of each question's tables, and a heap of that size.
hit_store_shape store_shape(std::size_t questions, std::uint64_t heap_bytes);

class StoreReader {
 public:
  StoreReader(hit_store& store, std::uint8_t* memory, hit_store_shape shape)
      : store_(store), memory_(memory), shape_(shape) {}

  // Has hits fill the question's other table, calls `await_hits`, and empties the first.
  std::vector<Row> take_totals(RowBuilder rows, QuestionId question,
                               const std::function<void()>& await_hits);
  [[nodiscard]] Losses losses(QuestionId question) const;
  // Gives a copy of the record of each start that the thread has open.
  using Visitor = std::function<void(std::span<std::uint64_t>)>;
  void for_each_start(hit_ref thread, const Visitor& visit) const;
  // The same for the matched ones of all processes. While hits go on, one that comes or goes at
  // that moment may be missing.
  void for_each_matched_start(const Visitor& visit) const;
  void free_matched_starts();  // no hit may be under way
  // The words of the stack with this number; none for one that makes no sense.
  [[nodiscard]] std::span<const std::uint64_t> stack(std::uint64_t number) const;

  // Places that made no sense.
  [[nodiscard]] std::uint64_t damaged() const { return damaged_; }

 private:
  // Null unless the heap has that many bytes there.
  template <typename Node>
  Node* node_at(hit_ref ref, std::uint64_t size = sizeof(Node)) const;
  std::vector<hit_cell_node> take_cells(std::uint64_t chains_at, std::uint32_t keys);
  // Empty for one that makes no sense.
  [[nodiscard]] std::vector<std::uint64_t> copy_start(hit_ref ref) const;
  bool copy_chain(const hit_ref& chain, std::vector<std::vector<std::uint64_t>>& records) const;
  void for_each_match_node(const std::function<void(hit_ref, hit_match_node&)>& visit) const;
  // Returns their size.
  std::uint64_t take_texts(const hit_cell_node& head, std::uint32_t keys, KeyTexts& texts);

  hit_store& store_;
  std::uint8_t* memory_;
  hit_store_shape shape_;
  std::uint64_t damaged_ = 0;
};

}  // namespace sdt
