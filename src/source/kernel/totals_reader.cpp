#include "source/kernel/totals_reader.h"

#include <algorithm>
#include <cstring>

#include "source/kernel/map_entries.h"

namespace sdt::kernel {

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
  std::vector<Row> rows = events_.host().take_totals(question, monotonic_now());
  if (asked.counts_by_site()) take_site_counts(question, rows);
  if (asked.has_table()) take_cells(question, rows);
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
  RowBuilder builder(planner_, question, std::bind_front(&EventReader::name_stack, &events_));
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
  delete_entries(map, key_size, taken);
  for (Row& row : builder.take()) rows.push_back(std::move(row));
}

Losses TotalsReader::losses(QuestionId question) const {
  const bpf::state& state = program_.state();
  Losses losses = events_.host().losses(question);
  for (std::size_t kind = 0; kind < std::size(kLossCounts); ++kind) {
    losses.*kLossCounts[kind] += load_shared(state.losses[raw(question)][kind]);
  }
  return losses;
}

}  // namespace sdt::kernel
