#include "source/row_builder.h"

#include <bit>
#include <cmath>

#include "query/terms.h"
#include "stack/packed_stack.h"

namespace sdt {
namespace {

static_assert(kMaxKeys + 1 == HIT_MAX_KEYS);

std::uint32_t site_of(const hit_cell_key& key) { return hit_low(key.sites); }
std::uint32_t start_site_of(const hit_cell_key& key) {
  return hit_low(key.sites >> HIT_FIELD_BITS);
}

// False for a cell that has none.
bool add_values(const hit_cell_key& key, const hit_cell& cell, Histogram& histogram) {
  const std::uint64_t measure = key.shape >> HIT_MEASURE_SHIFT & 3;
  if (measure == HIT_NO_MEASURE || cell.min > cell.max) return false;
  if (measure == HIT_OF_DOUBLES) {
    if (!std::isfinite(std::bit_cast<double>(cell.min)) || cell.min >> 52 != cell.max >> 52) {
      return false;
    }
    histogram.add(FloatBucket{cell.count, cell.sum, cell.sum_high, cell.min, cell.max});
    return true;
  }
  const std::uint64_t flip = measure == HIT_OF_SIGNED ? std::uint64_t{1} << 63 : 0;
  histogram.add({cell.count, cell.sum, cell.sum_high, cell.min ^ flip, cell.max ^ flip}, flip != 0);
  return true;
}

}  // namespace

RowBuilder::RowBuilder(const Planner& planner, QuestionId question, StackNamer name_stack)
    : sites_(planner.sites()),
      id_(question),
      question_(planner.question(question)),
      key_count_(Terms(question_).key_count),
      name_stack_(std::move(name_stack)) {}

bool RowBuilder::is_ours(std::uint32_t site) const {
  return site < sites_.size() && sites_[SiteId{site}].question == id_;
}

bool RowBuilder::is_pair(const hit_cell_key& key) const {
  return sites_[SiteId{site_of(key)}].role == Role::end;
}

Row RowBuilder::new_row(const hit_cell_key& key, const KeyTexts& texts) const {
  Row row{.site = SiteId{is_pair(key) ? start_site_of(key) : site_of(key)}};
  if (is_pair(key)) row.end_site = SiteId{site_of(key)};
  for (std::uint32_t i = 0; i < key_count_; ++i) {
    const std::uint32_t state = hit_key_state(key.shape, i);
    KeyValue& value = row.keys.emplace_back(KeyValue{.state = state_of(state)});
    if ((state & HIT_KEY_IS_TEXT) == 0) {
      value.bits = key.values[i];
    } else if (const auto text = texts.find(key.values[i]); text != texts.end()) {
      value.text = text->second;
    } else {
      value.state = Value::State::unreadable;
    }
  }
  if (question_.stack) {
    const KeyValue& value = row.keys.back();
    const Stack* named = value.bits != 0 && name_stack_ ? name_stack_(value.bits) : nullptr;
    row.stack = named != nullptr ? *named : unpack_stack(value.text);
    row.keys.pop_back();
  }
  return row;
}

bool RowBuilder::add(const hit_cell_key& key, const hit_cell& cell, const KeyTexts& texts) {
  if (!is_ours(site_of(key)) || (is_pair(key) && !is_ours(start_site_of(key)))) return false;
  if (cell.count == 0) return true;
  hit_cell_key head = key;
  head.sites &= (std::uint64_t{1} << HIT_OWNER_SHIFT) - 1;
  head.shape >>= HIT_KEY_STATES_SHIFT;
  const auto [place, is_new] = row_of_.try_emplace(
      std::string(reinterpret_cast<const char*>(&head), 8 * (2 + key_count_)), rows_.size());
  if (is_new) rows_.push_back(new_row(key, texts));
  Row& row = rows_[place->second];
  if (!add_values(key, cell, row.histogram) && question_.has_histograms()) return false;
  row.count += cell.count;
  return true;
}

}  // namespace sdt
