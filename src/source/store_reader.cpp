#include "source/store_reader.h"

#include <cstring>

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

std::vector<Row> StoreReader::take_totals(const Planner& planner, QuestionId question,
                                          const std::function<void()>& await_hits) {
  hit_question_state& state = store_.questions[raw(question)];
  const std::uint64_t generation = __atomic_fetch_add(&state.generation, 1, __ATOMIC_SEQ_CST);
  await_hits();
  RowBuilder rows(planner, question);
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

void StoreReader::for_each_start(hit_ref thread, const Visitor& visit) const {
  const auto* node = node_at<hit_thread_node>(thread);
  if (node == nullptr) return;
  std::uint64_t words_left = (shape_.heap_end - shape_.heap_start) / 8;
  for (const hit_ref& chain : node->starts) {
    for (hit_ref ref = load_shared(chain); const auto* start = node_at<hit_node>(ref);
         ref = load_shared(start->next)) {
      std::vector<std::uint64_t> record = copy_start(ref);
      if (record.empty() || record.size() > words_left) break;
      words_left -= record.size();
      visit(record);
    }
  }
}

// Each link is cleared as it is followed, so a cycle ends.
void StoreReader::take_matched_starts(const Visitor& visit) {
  std::vector<hit_ref> pending;
  const auto take_links = [&pending](std::span<hit_ref> links) {
    for (hit_ref& link : links) {
      if (load_shared(link) != 0)
        pending.push_back(__atomic_exchange_n(&link, 0, __ATOMIC_ACQUIRE));
    }
  };
  take_links(store_.matched);
  std::uint64_t words_left = (shape_.heap_end - shape_.heap_start) / 8;
  while (!pending.empty()) {
    const hit_ref ref = pending.back();
    pending.pop_back();
    auto* node = node_at<hit_match_node>(ref);
    if (node == nullptr) continue;
    const std::uint64_t cost = sizeof *node / 8;
    if (cost > words_left) return;
    words_left -= cost;
    take_links(node->branches);
    for (std::uint64_t& place : node->places) {
      const auto start = static_cast<hit_ref>(__atomic_exchange_n(&place, 0, __ATOMIC_ACQUIRE));
      std::vector<std::uint64_t> record = copy_start(start);
      if (record.empty() || record.size() > words_left) continue;
      words_left -= record.size();
      visit(record);
      hit_free_node(&store_, node_at<hit_node>(start), start,
                    hit_size_class(sizeof(hit_start_node) + 8 * record.size()));
    }
    hit_free_node(&store_, &node->node, ref, hit_size_class(sizeof *node));
  }
}

}  // namespace sdt
