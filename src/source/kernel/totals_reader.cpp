#include "source/kernel/totals_reader.h"

#include <algorithm>
#include <cstring>

#include "source/kernel/map_entries.h"

namespace sdt::kernel {

TotalsReader::TotalsReader(const Program& program, const Planner& planner, EventReader& events)
    : program_(program), planner_(planner), events_(events) {
  const bpf::config& config = program.layout().config;
  if (config.has_budget != 0)
    site_traps_ = {program.map("site_traps"), sizeof(std::uint64_t) * (config.site_capacity + 1)};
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

// Most of a trap's time passes where no program can measure it; see docs/benchmarks.md.
std::vector<SiteCost> TotalsReader::take_costs() {
  constexpr std::uint64_t kTrap = 1200;
  constexpr std::uint64_t kTrapWithStep = 5500;
  std::vector<SiteCost> costs;
  const std::size_t sites =
      std::min<std::size_t>(planner_.sites().size(), program_.layout().config.site_capacity);
  for (std::uint32_t index = 0; index <= sites; ++index) {
    const std::uint64_t hits = __atomic_exchange_n(&site_traps_.get()[index], 0, __ATOMIC_RELAXED);
    if (hits == 0) continue;
    const auto site = index != 0 ? std::optional(SiteId{index - 1}) : std::nullopt;
    const bool is_stepped = !site || planner_.sites()[*site].site.in_function.is_single_stepped;
    costs.push_back({site, hits, hits * (is_stepped ? kTrapWithStep : kTrap)});
  }
  return costs;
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
