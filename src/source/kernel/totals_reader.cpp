#include "source/kernel/totals_reader.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <functional>

namespace sdt::kernel {
namespace {

using Words = std::span<std::uint64_t>;

// Visits the entries of a hash map, many for each system call. Sizes are whole words.
void visit_map(int map, std::size_t key_size, std::size_t value_size,
               const std::function<void(Words key, Words value)>& visit) {
  constexpr std::size_t kMapBatchBytes = 128 << 10;
  const std::uint32_t batch = std::max<std::size_t>(kMapBatchBytes / value_size, 32);
  std::vector<std::uint64_t> keys(batch * key_size / 8);
  std::vector<std::uint64_t> values(batch * value_size / 8);
  std::uint32_t cursor = 0;
  for (int result = 0; result != -ENOENT;) {
    std::uint32_t count = batch;
    result =
        bpf_map_lookup_batch(map, &cursor, &cursor, keys.data(), values.data(), &count, nullptr);
    if (result != 0 && result != -ENOENT) throw system_error("", "read a BPF map", -result);
    for (std::uint32_t i = 0; i < count; ++i) {
      visit(Words(keys).subspan(i * key_size / 8, key_size / 8),
            Words(values).subspan(i * value_size / 8, value_size / 8));
    }
  }
}

}  // namespace

TotalsReader::TotalsReader(const Program& program, const Planner& planner, EventReader& events)
    : program_(program), planner_(planner), events_(events) {
  const bpf::config& config = program.layout().config;
  if (config.count_stripes == 0) return;
  site_counts_ = SharedMemory<std::uint64_t>(
      program.map("site_counts"),
      sizeof(std::uint64_t) * config.count_stripes * config.site_capacity);
}

std::vector<Row> TotalsReader::take(QuestionId question) {
  const Question& asked = planner_.question(question);
  std::vector<Row> rows = events_.host().take_totals(question);
  if (asked.counts_by_site()) {
    take_site_counts(question, rows);
  } else if (asked.answer == Question::Answer::totals && !asked.stack) {
    take_cells(question, rows);
  }
  return rows;
}

void TotalsReader::take_site_counts(QuestionId question, std::vector<Row>& rows) {
  const bpf::config& config = program_.layout().config;
  counts_taken_.resize(std::min<std::size_t>(planner_.sites().size(), config.site_capacity));
  for (std::uint32_t site = 0; site < counts_taken_.size(); ++site) {
    if (planner_.sites()[SiteId{site}].question != question) continue;
    std::uint64_t total = 0;
    for (std::size_t stripe = 0; stripe < config.count_stripes; ++stripe) {
      total += load_shared(site_counts_.get()[stripe * config.site_capacity + site]);
    }
    const std::uint64_t count = total - std::exchange(counts_taken_[site], total);
    if (count != 0) rows.push_back({.site = SiteId{site}, .count = count});
  }
}

void TotalsReader::take_cells(QuestionId question, std::vector<Row>& rows) {
  hit_question_state& state = program_.state().questions[raw(question)];
  const std::uint64_t generation = __atomic_fetch_add(&state.generation, 1, __ATOMIC_SEQ_CST);
  program_.wait_for_running_hits();
  const KeyTexts texts = events_.take_key_texts(question, generation);
  state.tables[generation % 2] = {};

  // Questions share the two maps.
  const int map = program_.map(generation % 2 == 0 ? "even_cells" : "odd_cells");
  const std::uint32_t key_size = program_.layout().key_size();
  RowBuilder builder(planner_, question);
  std::vector<std::uint64_t> taken;
  visit_map(map, key_size, sizeof(hit_cell), [&](Words key_words, Words value) {
    hit_cell_key key{};
    hit_cell cell{};
    std::memcpy(&key, key_words.data(), key_size);
    std::memcpy(&cell, value.data(), sizeof cell);
    if (planner_.sites()[SiteId{hit_low(key.sites)}].question != question) return;
    builder.add(key, cell, texts);
    taken.insert(taken.end(), key_words.begin(), key_words.end());
  });
  if (std::uint32_t count = 8 * taken.size() / key_size; count > 0) {
    const int result = bpf_map_delete_batch(map, taken.data(), &count, nullptr);
    if (result != 0) throw system_error("", "empty a BPF map", -result);
  }
  for (Row& row : builder.take()) rows.push_back(std::move(row));
}

void TotalsReader::abandon_starts() {
  has_abandoned_starts_ = true;
  if (!planner_.any(&Question::pairs_by_name)) return;
  visit_map(program_.map("starts"), sizeof(hit_place), program_.layout().config.limits.start_size,
            [this](Words /*place*/, Words value) {
              const Words record = value.first(hit_low(value[0] >> 32) / 8);
              if (record.empty()) return;
              const SitePlan& plan = planner_.sites()[SiteId{hit_low(record[0])}];
              // The others are counted as they come and go.
              if (planner_.question(plan.question).pairs_by_name()) {
                events_.host().abandon(record, record[1]);
              }
            });
}

Losses TotalsReader::losses(QuestionId question) const {
  const bpf::state& state = program_.state();
  Losses losses = events_.host().losses(question);
  for (std::size_t kind = 0; kind < std::size(kLossCounts); ++kind) {
    losses.*kLossCounts[kind] += load_shared(state.losses[raw(question)][kind]);
  }
  if (has_abandoned_starts_) losses.unended += load_shared(state.open_starts[raw(question)]);
  return losses;
}

}  // namespace sdt::kernel
