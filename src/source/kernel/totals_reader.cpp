#include "source/kernel/totals_reader.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <functional>

#include "query/aggregator.h"

namespace sdt::kernel {
namespace {

static_assert(bpf::MAX_KEY_BYTES == kMaxKeyBytes);

// Visits the entries of a hash map, a few thousand for each system call, and removes them if asked.
template <typename Entry>
void visit_map(int map, std::size_t key_size, bool remove,
               const std::function<void(const void* key, const Entry& value)>& visit) {
  constexpr std::uint32_t kBatch = 2048;
  std::vector<char> keys(kBatch * key_size);
  std::vector<Entry> values(kBatch);
  const auto lookup = remove ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch;
  std::uint32_t cursor = 0;
  for (int result = 0; result != -ENOENT;) {
    std::uint32_t count = kBatch;
    result = lookup(map, &cursor, &cursor, keys.data(), values.data(), &count, nullptr);
    if (result != 0 && result != -ENOENT) throw system_error("", "read a BPF map", -result);
    for (std::uint32_t i = 0; i < count; ++i) visit(&keys[i * key_size], values[i]);
  }
}

std::vector<KeyValue> key_values(const bpf::row_key& key, std::size_t count, KeyTexts& texts) {
  std::vector<KeyValue> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t flags = key.states >> 4 * i;
    values[i].state = static_cast<Value::State>(flags & bpf::KEY_STATE_MASK);
    if ((flags & bpf::KEY_IS_TEXT) != 0) {
      values[i].text = texts[key.values[i]];
    } else {
      values[i].bits = key.values[i];
    }
  }
  return values;
}

void add_bucket(const bpf::row_key& key, const bpf::row& totals, Histogram& histogram) {
  const std::uint64_t flip = std::uint64_t{totals.is_signed} << 63;
  // The kernel's sum may have wrapped, but its excess over the least value is small.
  const std::uint64_t excess = totals.sum - totals.count * (totals.min ^ flip);
  const __uint128_t sum = __uint128_t{totals.min} * totals.count + excess;
  histogram.add(IntegerBucket{.index = key.bucket,
                              .count = totals.count,
                              .sum = static_cast<std::uint64_t>(sum),
                              .sum_high = static_cast<std::uint64_t>(sum >> 64),
                              .min = totals.min ^ flip,
                              .max = totals.max ^ flip},
                totals.is_signed != 0);
}

}  // namespace

TotalsReader::TotalsReader(const Program& program, EventReader& events)
    : program_(program), events_(events) {
  const bpf::config& config = program.layout().config;
  if (config.count_stripes == 0) return;
  site_counts_ = SharedMemory<std::uint64_t>(
      program.map("site_counts"),
      sizeof(std::uint64_t) * config.count_stripes * config.site_capacity);
}

std::vector<Row> TotalsReader::take(std::size_t site_count) {
  if (program_.layout().config.answer == bpf::ANSWER_EVENTS) return {};
  events_.drain();
  std::vector<Row> rows = events_.evaluator().take_totals();
  if (site_counts_.get() != nullptr) take_site_counts(site_count, rows);
  if (program_.layout().row_capacity != 0) take_rows(rows);
  return rows;
}

void TotalsReader::take_site_counts(std::size_t site_count, std::vector<Row>& rows) {
  const bpf::config& config = program_.layout().config;
  counts_taken_.resize(std::min<std::size_t>(site_count, config.site_capacity));
  for (std::uint32_t site = 0; site < counts_taken_.size(); ++site) {
    std::uint64_t total = 0;
    for (std::size_t stripe = 0; stripe < config.count_stripes; ++stripe) {
      total += load_shared(site_counts_.get()[stripe * config.site_capacity + site]);
    }
    const std::uint64_t count = total - std::exchange(counts_taken_[site], total);
    if (count != 0) rows.push_back({.site = SiteId{site}, .count = count});
  }
}

void TotalsReader::take_rows(std::vector<Row>& rows) {
  const bpf::config& config = program_.layout().config;
  const std::uint32_t generation = program_.state().generation;
  store_shared(program_.state().generation, generation + 1);
  program_.wait_for_running_hits();
  KeyTexts texts = events_.take_key_texts(generation);
  store_shared(program_.state().key_bytes[generation % 2], 0);

  // The buckets of one histogram are entries of their own, which meet again here.
  std::unordered_map<std::string, std::size_t> row_of;
  const std::size_t key_size = offsetof(bpf::row_key, values) + 8 * config.key_count;
  const auto add_entry = [&](const void* key_bytes, const bpf::row& totals) {
    if (totals.count == 0) return;
    bpf::row_key key{};
    std::memcpy(&key, key_bytes, key_size);
    bpf::row_key row_key = key;
    row_key.bucket = 0;
    const auto [place, is_new] = row_of.try_emplace(
        std::string(reinterpret_cast<const char*>(&row_key), key_size), rows.size());
    if (is_new) {
      rows.push_back({.site = SiteId{key.site}, .keys = key_values(key, config.key_count, texts)});
      if (config.pairs != 0) rows.back().end_site = SiteId{key.end_site};
    }
    Row& row = rows[place->second];
    row.count += totals.count;
    if (config.answer == bpf::ANSWER_HISTOGRAM) add_bucket(key, totals, row.histogram);
  };
  visit_map<bpf::row>(program_.map(generation % 2 == 0 ? "even_rows" : "odd_rows"), key_size, true,
                      add_entry);
}

Losses TotalsReader::losses(bool is_final) const {
  const bpf::losses& counted = program_.state().losses;
  Losses losses{.events = load_shared(counted.events),
                .table_full = load_shared(counted.table_full),
                .starts_full = load_shared(counted.starts_full),
                .unreadable = load_shared(counted.unreadable),
                .unended = load_shared(counted.unended),
                .unstarted = load_shared(counted.unstarted),
                .cut_strings = load_shared(counted.cut_strings)};
  losses += events_.evaluator().losses();
  if (is_final && program_.layout().config.pairs != 0) {
    visit_map<bpf::open_starts>(program_.map("threads"), sizeof(std::uint32_t), false,
                                [&](const void* /*thread*/, const bpf::open_starts& open) {
                                  losses.unended += open.stored;
                                });
  }
  return losses;
}

}  // namespace sdt::kernel
