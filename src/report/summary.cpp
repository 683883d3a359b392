#include "report/summary.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "query/aggregator.h"
#include "query/fields.h"
#include "report/values.h"

namespace sdt {
namespace {

SummaryKey typed_key(KeyValue value, std::size_t index, const SitePlan& start,
                     const SitePlan& end) {
  const SitePlan& plan = start.binding->keys[index].source != Field::Source::absent ? start : end;
  const Field field = plan.binding->keys[index];
  SummaryKey key{.value = std::move(value), .type = field_type(plan.site, field)};
  if (field.source == Field::Source::argument) key.argument = &plan.site.args[field.index];
  if (key.type.kind == Kind::string || !was_read(key.view())) key.value.bits = kUnknownAddress;
  return key;
}

// Keys that print alike are one key, even if their sites hold them in different types.
std::string entry_identity(const SummaryEntry& entry) {
  std::string identity = entry.probe + '\0' + entry.end_probe;
  for (const SummaryKey& key : entry.keys) {
    identity += '\0';
    append_text_value(identity, key.view(), key.type);
  }
  append_stack_key(entry.stack, identity);
  return identity;
}

bool key_is_less(const SummaryKey& a, const SummaryKey& b) {
  const auto rank = [](const SummaryKey& key) {
    const std::uint64_t bits = key.value.bits;
    const bool is_float = key.type.kind == Kind::floating;
    const std::uint64_t order = is_float ? float_order(bits, key.type.size) : bits;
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

bool has_many_probes(const Planner& planner) {
  std::string seen;
  for (std::uint32_t id = 0; id < planner.site_count(); ++id) {
    const SitePlan& plan = planner.site(SiteId{id});
    if (plan.binding->role == Role::end) continue;
    const std::string earlier = std::exchange(seen, probe_name(plan.site));
    if (!earlier.empty() && earlier != seen) return true;
  }
  return false;
}

}  // namespace

Summary summarize(std::vector<Row> rows, const Planner& planner) {
  Summary summary{.has_many_probes = has_many_probes(planner)};
  std::unordered_map<std::string, std::size_t> index_of;
  for (Row& row : rows) {
    if (row.count == 0) continue;
    const SitePlan& start = planner.site(row.site);
    const SitePlan& end = planner.site(row.end_site.value_or(row.site));
    SummaryEntry entry{.probe = probe_name(start.site),
                       .end_probe = row.end_site ? probe_name(end.site) : "",
                       .stack = std::move(row.stack)};
    for (std::size_t i = 0; i < row.keys.size(); ++i) {
      entry.keys.push_back(typed_key(std::move(row.keys[i]), i, start, end));
    }
    const auto [place, is_new] = index_of.try_emplace(entry_identity(entry), index_of.size());
    if (is_new) summary.entries.push_back(std::move(entry));
    summary.entries[place->second].count += row.count;
    summary.entries[place->second].histogram.merge(row.histogram);
  }
  std::stable_sort(summary.entries.begin(), summary.entries.end(), is_listed_before);
  return summary;
}

}  // namespace sdt
