#include "query/aggregator.h"

#include <algorithm>
#include <utility>

#include "query/fields.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxBuckets = 1 << 20;

void append_bytes(const auto& value, std::string& key) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_text(std::string_view text, std::string& key) {
  append_bytes(static_cast<std::uint32_t>(text.size()), key);
  key += text;
}

// Only what tells two keys apart is left in it.
Value key_value(const Event& match, std::size_t key) {
  const Event& hit = giver(match, [key](const Binding& binding) { return binding.keys[key]; });
  const Field field = hit.plan->binding->keys[key];
  const Value value = field_value(hit, field);
  if (!was_read(value)) return {.state = value.state};
  if (field_type(hit.plan->site, field).kind != Kind::string) return {.bits = value.bits};
  return {.text = value.text, .state = value.state};
}

std::size_t key_bytes_of(const Row& row) {
  std::size_t bytes = 0;
  for (const KeyValue& key : row.keys) bytes += key.text.size();
  for (const StackFrame& frame : row.stack.frames) {
    bytes += sizeof frame + frame.function.size() + frame.module.size() + frame.source.size();
  }
  return bytes;
}

bool needs_new_bucket(const Histogram& histogram, std::uint64_t bits, Type type) {
  Histogram single;
  if (!single.add(bits, type)) return false;
  const auto by_index = [](const auto& a, const auto& b) { return a.index < b.index; };
  return single.holds_only_integers() != histogram.holds_only_integers() ||
         !std::binary_search(histogram.buckets().begin(), histogram.buckets().end(),
                             single.buckets().front(), by_index);
}

}  // namespace

void append_stack_key(const Stack& stack, std::string& key) {
  append_bytes(stack.is_cut, key);
  for (const StackFrame& frame : stack.frames) {
    append_text(frame.function, key);
    append_text(frame.module, key);
    append_bytes(frame.offset, key);
  }
}

void Aggregator::add(const Event& match) {
  if (!question_.measure) {
    if (question_.keys.empty() && !question_.stack && !question_.pairs) {
      add_count(match.plan->id, 1);
    } else if (Row* row = find_row(match)) {
      ++row->count;
    }
    return;
  }
  const Event& hit = giver(match, [](const Binding& binding) { return binding.measure; });
  const Field field = hit.plan->binding->measure;
  const Value value = field_value(hit, field);
  if (!was_read(value)) {
    ++losses_.unreadable;
    return;
  }
  Row* row = find_row(match);
  if (row == nullptr) return;
  const Type type = field_type(hit.plan->site, field);
  if (buckets_ >= kMaxBuckets && needs_new_bucket(row->histogram, value.bits, type)) {
    ++losses_.table_full;
    return;
  }
  const std::size_t buckets = row->histogram.buckets().size();
  const bool was_added = row->histogram.add(value.bits, type);
  ++(was_added ? row->count : losses_.unreadable);
  buckets_ += row->histogram.buckets().size() - buckets;
}

Row* Aggregator::find_row(const Event& match) {
  const Event& first = first_hit(match);
  key_.clear();
  append_bytes(std::uint64_t{raw(first.plan->id)} << 32 | raw(match.plan->id), key_);
  for (std::size_t i = 0; i < question_.keys.size(); ++i) {
    const Value value = key_value(match, i);
    key_ += static_cast<char>(value.state);
    append_bytes(value.bits | value.text.size(), key_);
    key_ += value.text;
  }
  if (question_.stack && first.stack != nullptr) append_stack_key(*first.stack, key_);
  if (const auto found = row_of_.find(key_); found != row_of_.end()) return &rows_[found->second];

  const bool is_keyed = !question_.keys.empty() || question_.stack;
  if (is_keyed && (rows_.size() >= kMaxRows || key_bytes_ >= kMaxKeyBytes)) {
    ++losses_.table_full;
    return nullptr;
  }
  row_of_.emplace(key_, rows_.size());
  rows_.push_back(new_row(match));
  key_bytes_ += key_bytes_of(rows_.back());
  return &rows_.back();
}

Row Aggregator::new_row(const Event& match) const {
  const Event& first = first_hit(match);
  Row row{.site = first.plan->id};
  if (match.start != nullptr) row.end_site = match.plan->id;
  for (std::size_t i = 0; i < question_.keys.size(); ++i) {
    const Value value = key_value(match, i);
    row.keys.push_back({value.bits, std::string(value.text), value.state});
  }
  if (question_.stack && first.stack != nullptr) row.stack = *first.stack;
  return row;
}

std::vector<Row> Aggregator::take() {
  std::vector<Row> rows = std::exchange(rows_, {});
  std::erase_if(rows, [](const Row& row) { return row.count == 0; });
  for (std::uint32_t id = 0; id < site_counts_.size(); ++id) {
    if (site_counts_[id] > 0) rows.push_back({.site = SiteId{id}, .count = site_counts_[id]});
  }
  site_counts_.clear();
  row_of_.clear();
  key_bytes_ = buckets_ = 0;
  return rows;
}

}  // namespace sdt
