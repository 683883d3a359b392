#include "source/store_reader.h"

#include <algorithm>
#include <cstring>

#include "hit/unwind_tables.h"
#include "source/load_shared.h"

namespace sdt {
namespace {

constexpr std::size_t kMostCells = 2 * std::size_t{HIT_MAX_CELLS};

}  // namespace

hit_store_shape store_shape(std::size_t questions, std::uint64_t heap_bytes) {
  const std::uint64_t start = hit_chains_at(questions, 0);
  return {start, start + heap_bytes / HIT_WINDOW * HIT_WINDOW};
}

template <typename Node>
Node* StoreReader::node_at(hit_ref ref, std::uint64_t size) const {
  if (hit_is_node(&shape_, ref, size) == 0) return nullptr;
  return reinterpret_cast<Node*>(memory_ + std::uint64_t{ref} * HIT_UNIT);
}

std::vector<hit_cell_node> StoreReader::take_cells(std::uint64_t chains_at, std::uint32_t keys) {
  const std::uint32_t size = hit_cell_node_size(keys);
  std::vector<hit_cell_node> cells;
  for (hit_ref& chain :
       std::span(reinterpret_cast<hit_ref*>(memory_ + chains_at), 1 << HIT_CELL_CHAIN_BITS)) {
    if (load_shared(chain) == 0) continue;
    for (hit_ref ref = __atomic_exchange_n(&chain, 0, __ATOMIC_ACQUIRE); ref != 0;) {
      auto* node = node_at<hit_node>(ref, size);
      if (node == nullptr || cells.size() == kMostCells) {
        ++damaged_;
        break;
      }
      std::memcpy(&cells.emplace_back(), node, size);
      hit_free_node(&store_, node, ref, hit_size_class(size));
      ref = cells.back().node.next;
    }
  }
  return cells;
}

std::uint64_t StoreReader::take_texts(const hit_cell_node& head, std::uint32_t keys,
                                      KeyTexts& texts) {
  const auto ref = static_cast<hit_ref>(head.texts);
  std::uint64_t used = sizeof(hit_node);
  for (std::uint32_t i = 0; i < keys; ++i) {
    if ((hit_key_state(head.key.shape, i) & HIT_KEY_IS_TEXT) == 0) continue;
    std::uint32_t size = 0;
    const char* bytes = node_at<char>(ref, used + sizeof size);
    if (bytes != nullptr) std::memcpy(&size, bytes + used, sizeof size);
    used += sizeof size + size;
    if (node_at<char>(ref, used) == nullptr) {
      ++damaged_;
      return 0;
    }
    texts.try_emplace(head.key.values[i], bytes + used - size, size);
  }
  if (auto* node = node_at<hit_node>(ref)) hit_free_node(&store_, node, ref, hit_size_class(used));
  return used;
}

std::vector<Row> StoreReader::take_totals(RowBuilder rows, QuestionId question,
                                          const std::function<void()>& await_hits) {
  hit_question_state& state = store_.questions[raw(question)];
  const std::uint64_t generation = __atomic_fetch_add(&state.generation, 1, __ATOMIC_SEQ_CST);
  await_hits();
  const auto cells = take_cells(hit_chains_at(raw(question), generation), rows.key_count());
  KeyTexts texts;
  std::uint64_t text_bytes = 0;
  for (const hit_cell_node& cell : cells) {
    if (cell.texts == 0 || text_bytes > 2 * std::uint64_t{HIT_MAX_KEY_BYTES}) continue;
    text_bytes += take_texts(cell, rows.key_count(), texts);
  }
  for (const hit_cell_node& cell : cells) damaged_ += rows.add(cell.key, cell.cell, texts) ? 0 : 1;
  hit_table_use& use = state.tables[generation % 2];
  for (std::uint64_t* count : {&use.rows, &use.key_bytes, &use.cells}) {
    __atomic_store_n(count, 0, __ATOMIC_RELEASE);
  }
  return rows.take();
}

Losses StoreReader::losses(QuestionId question) const {
  Losses losses;
  for (const auto& stripe : store_.losses[raw(question)]) {
    for (std::size_t kind = 0; kind < std::size(kLossCounts); ++kind) {
      losses.*kLossCounts[kind] += load_shared(stripe[kind]);
    }
  }
  return losses;
}

std::vector<std::uint64_t> StoreReader::copy_start(hit_ref ref) const {
  const auto* start = node_at<hit_start_node>(ref, HIT_UNIT);
  if (start == nullptr) return {};
  const auto* record = reinterpret_cast<const hit_record*>(start + 1);
  const std::uint32_t size = hit_low(load_shared(record->shape));
  if (size < sizeof *record || node_at<char>(ref, sizeof *start + size) == nullptr) return {};
  std::vector<std::uint64_t> copy(size / 8);
  std::memcpy(copy.data(), record, 8 * copy.size());
  return copy;
}

// False if its thread took a start out meanwhile, whose link then leads elsewhere.
bool StoreReader::copy_chain(const hit_ref& chain,
                             std::vector<std::vector<std::uint64_t>>& records) const {
  std::uint64_t words_left = (shape_.heap_end - shape_.heap_start) / 8 >> HIT_START_CHAIN_BITS;
  for (hit_ref ref = load_shared(chain); const auto* start = node_at<hit_start_node>(ref);) {
    std::vector<std::uint64_t> record = copy_start(ref);
    ref = load_shared(start->node.next);
    if (load_shared(start->place.owner) != 0) return false;
    if (record.empty() || record.size() > words_left) break;
    words_left -= record.size();
    records.push_back(std::move(record));
  }
  return true;
}

void StoreReader::for_each_start(hit_ref thread, const Visitor& visit) const {
  constexpr int kMostAttempts = 16;
  const auto* node = node_at<hit_thread_node>(thread);
  if (node == nullptr) return;
  for (const hit_ref& chain : node->starts) {
    std::vector<std::vector<std::uint64_t>> records;
    for (int attempt = 1; !copy_chain(chain, records) && attempt < kMostAttempts; ++attempt) {
      records.clear();
    }
    for (std::vector<std::uint64_t>& record : records) visit(record);
  }
}

// The heap's size ends a cycle.
void StoreReader::for_each_match_node(
    const std::function<void(hit_ref, hit_match_node&)>& visit) const {
  std::vector<hit_ref> pending;
  const auto follow = [&pending](std::span<const hit_ref> links) {
    for (const hit_ref& link : links) {
      if (const hit_ref ref = load_shared(link)) pending.push_back(ref);
    }
  };
  follow(store_.matched);
  const std::uint64_t used = std::min(load_shared(store_.heap_used), shape_.heap_end);
  for (std::uint64_t left = used / HIT_UNIT; left > 0 && !pending.empty(); --left) {
    const hit_ref ref = pending.back();
    pending.pop_back();
    auto* node = node_at<hit_match_node>(ref);
    if (node == nullptr) continue;
    follow(node->branches);
    visit(ref, *node);
  }
}

void StoreReader::for_each_matched_start(const Visitor& visit) const {
  std::uint64_t words_left = (shape_.heap_end - shape_.heap_start) / 8;
  for_each_match_node([&](hit_ref /*ref*/, const hit_match_node& node) {
    for (const std::uint64_t& place : node.places) {
      const std::uint64_t word = load_shared(place);
      if (word == 0 || words_left == 0) continue;
      std::vector<std::uint64_t> record = copy_start(static_cast<hit_ref>(word));
      words_left -= std::min<std::uint64_t>(record.size(), words_left);
      if (!record.empty() && load_shared(place) == word) visit(record);
    }
  });
}

void StoreReader::free_matched_starts() {
  for_each_match_node([this](hit_ref ref, hit_match_node& node) {
    for (const std::uint64_t place : node.places) {
      auto* start = node_at<hit_node>(static_cast<hit_ref>(place));
      if (start != nullptr) hit_free_node(&store_, start, place, start->size_class);
    }
    hit_free_node(&store_, &node.node, ref, node.node.size_class);
  });
  std::fill(std::begin(store_.matched), std::end(store_.matched), 0);
}

std::span<const std::uint64_t> StoreReader::stack(std::uint64_t number) const {
  const auto* node = number <= UINT32_MAX ? node_at<hit_stack_node>(number) : nullptr;
  const std::uint64_t size = node != nullptr ? load_shared(node->size) : 0;
  if (size == 0 || size / 8 > 1 + HIT_MAX_FRAMES ||
      node_at<char>(number, sizeof *node + size) == nullptr) {
    return {};
  }
  return {reinterpret_cast<const std::uint64_t*>(node + 1), size / 8};
}

}  // namespace sdt
