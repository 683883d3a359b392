#include "report/summary.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "hit/tables.h"
#include "report/values.h"
#include "stack/packed_stack.h"

namespace sdt {
namespace {

SummaryKey typed_key(KeyValue value, std::size_t index, const SitePlan& start,
                     const SitePlan& end) {
  const ValueInfo* info = term_info(start, end, index);
  SummaryKey key{std::move(value), info != nullptr ? info->type : Type{}, info};
  if (key.type.kind == Kind::string || !was_read(key.view())) key.value.bits = kUnknownAddress;
  return key;
}

// Keys that print alike are one key, even if their sites hold them in different types.
std::string entry_identity(const SummaryEntry& entry) {
  std::string identity = entry.probe + '\0' + entry.end_probe;
  for (const SummaryKey& key : entry.keys) {
    identity += '\0';
    Type exact = key.type;
    if (exact.look == Look::nanoseconds) exact.look = Look::plain;
    append_text_value(identity, key.view(), exact);
  }
  std::string stack;
  pack_stack(entry.stack, stack);
  return identity + '\0' + stack;
}

bool key_is_less(const SummaryKey& a, const SummaryKey& b) {
  const auto rank = [](const SummaryKey& key) {
    const std::uint64_t bits = key.value.bits;
    const bool is_float = key.type.kind == Kind::floating;
    const std::uint64_t order = is_float ? hit_float_order(bits, kind_of(key.type)) : bits;
    const bool is_negative = (is_float || key.type.is_signed) && order >> 63 != 0;
    return std::tuple(key.value.state, !is_negative, order, std::string_view(key.value.text));
  };
  return rank(a) < rank(b);
}

bool is_listed_before(const SummaryEntry& a, const SummaryEntry& b) {
  if (a.count != b.count) return a.count > b.count;
  if (const auto order = std::tie(a.probe, a.end_probe) <=> std::tie(b.probe, b.end_probe);
      std::is_neq(order)) {
    return std::is_lt(order);
  }
  return std::lexicographical_compare(a.keys.begin(), a.keys.end(), b.keys.begin(), b.keys.end(),
                                      key_is_less);
}

bool has_many_probes(const SiteTable& sites, QuestionId question) {
  std::string seen;
  for (const SitePlan* plan : sites.all()) {
    if (!names_matches(plan->role) || plan->question != question) continue;
    const std::string earlier = std::exchange(seen, probe_name(plan->site));
    if (!earlier.empty() && earlier != seen) return true;
  }
  return false;
}

struct Ranked {
  const SummaryEntry* entry = nullptr;
  Histogram::Number value = 0;
};

Histogram::Number rank_of(const SummaryEntry& entry, Statistic by) {
  if (by == Statistic::rate) return entry.recent;
  if (by == Statistic::count || by == Statistic::sum) return 0;
  if (entry.histogram.buckets().empty()) return -std::numeric_limits<Histogram::Number>::infinity();
  return statistic_of(entry.histogram, by);
}

}  // namespace

Histogram::Number statistic_of(const Histogram& histogram, Statistic statistic) {
  constexpr double kPercents[] = {50, 90, 99, 99.9};
  if (statistic == Statistic::mean) return histogram.mean();
  if (statistic == Statistic::min) return histogram.min();
  if (statistic == Statistic::max) return histogram.max();
  return histogram.percentile(
      kPercents[static_cast<int>(statistic) - static_cast<int>(Statistic::p50)]);
}

std::uint64_t Tally::add(std::vector<Row> rows) {
  const bool is_bounded = !entries_.empty();
  std::uint64_t left_out = 0;
  for (SummaryEntry& entry : entries_) entry.recent = 0;
  for (Row& row : rows) {
    if (row.count == 0) continue;
    const SitePlan& start = sites_[row.site];
    const SitePlan& end = sites_[row.end_site.value_or(row.site)];
    SummaryEntry fresh{.probe = probe_name(start.site),
                       .end_probe = row.end_site ? probe_name(end.site) : "",
                       .stack = std::move(row.stack)};
    for (std::size_t i = 0; i < row.keys.size(); ++i) {
      fresh.keys.push_back(typed_key(std::move(row.keys[i]), i, start, end));
    }
    std::string identity = entry_identity(fresh);
    auto place = index_of_.find(identity);
    if (place == index_of_.end()) {
      if (is_bounded && (entries_.size() >= HIT_MAX_ROWS || key_bytes_ >= HIT_MAX_KEY_BYTES)) {
        left_out += row.count;
        continue;
      }
      key_bytes_ += identity.size();
      place = index_of_.emplace(std::move(identity), entries_.size()).first;
      entries_.push_back(std::move(fresh));
    }
    SummaryEntry& entry = entries_[place->second];
    entry.count += row.count;
    entry.recent += row.count;
    entry.histogram.merge(row.histogram);
  }
  return left_out;
}

void Tally::clear() {
  entries_.clear();
  index_of_.clear();
  key_bytes_ = 0;
}

Summary Tally::summary(const Ranking& ranking) const {
  std::vector<Ranked> order;
  order.reserve(entries_.size());
  for (const SummaryEntry& entry : entries_) order.push_back({&entry, rank_of(entry, ranking.by)});
  std::stable_sort(order.begin(), order.end(), [&](const Ranked& a, const Ranked& b) {
    if (a.value != b.value) return a.value > b.value;
    if (ranking.by == Statistic::sum) {
      if (b.entry->histogram.sum() < a.entry->histogram.sum()) return true;
      if (a.entry->histogram.sum() < b.entry->histogram.sum()) return false;
    }
    return is_listed_before(*a.entry, *b.entry);
  });
  order.resize(std::min(order.size(), ranking.top));
  Summary summary{.has_many_probes = has_many_probes(sites_, question_),
                  .order = ranking.by,
                  .is_ranked = ranking.by != Statistic::count || ranking.top != SIZE_MAX,
                  .short_names = ShortNames(sites_)};
  for (const Ranked& each : order)
    summary.entries.emplace_back(*each.entry).off_since = sites_.off_since(each.entry->probe);
  return summary;
}

}  // namespace sdt
