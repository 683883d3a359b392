#include "source/recording/record_reader.h"

#include <algorithm>

#include "source/recording/record_coding.h"

namespace sdt::recording {
namespace {

// Numbers are dense, but for the sites of notes that were damaged.
constexpr std::size_t kMostMissingSites = 1 << 20;

}  // namespace

RecordReader::RecordReader(const Notes& notes) {
  std::size_t limit = kMostMissingSites;
  for (const RecordedFile& file : notes.files) limit += file.sites.size();
  for (const RecordedFile& file : notes.files) {
    for (const RecordedSite& recorded : file.sites) {
      if (recorded.number >= limit) continue;
      sites_.resize(std::max<std::size_t>(sites_.size(), recorded.number + 1));
      KnownSite& site = sites_[recorded.number];
      site = {.first_word = previous_words_.size(), .origin = &recorded};
      for (const ValueInfo& value : recorded.values) site.kinds.push_back(kind_of(value.type));
      if (recorded.stack) site.kinds.push_back(HIT_TEXT);
      site.kinds.resize(recorded.value_count(), HIT_UNSIGNED);
      previous_words_.resize(previous_words_.size() + site.kinds.size());
    }
  }
}

void RecordReader::begin_chunk(std::string_view content) {
  rest_ = content;
  origin_ = {};
  is_damaged_ = false;
  std::fill(previous_words_.begin(), previous_words_.end(), 0);
}

std::uint64_t RecordReader::varint() {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  is_damaged_ = true;
  return 0;
}

bool RecordReader::read_hit(const KnownSite& site, bool has_states) {
  origin_.time += unzigzag(varint());
  const std::size_t count = site.kinds.size();
  if (has_states && rest_.size() < count) return false;
  const char* states = rest_.data();
  if (has_states) rest_.remove_prefix(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint8_t state = has_states ? states[i] : char{HIT_READ};
    if (state > HIT_FORBIDDEN) return false;
    hit_input& value = values_[i];
    value.tag = state == HIT_ABSENT ? state : hit_tag(state, site.kinds[i]);
    const std::uint64_t number = varint();
    if (hit_has_text(value.tag) == 0) {
      value.word = previous_words_[site.first_word + i] += unzigzag(number);
      continue;
    }
    if (number > rest_.size()) return false;
    value.text = rest_.data();
    value.size = number;
    rest_.remove_prefix(number);
  }
  return true;
}

RecordReader::Item RecordReader::next() {
  while (!rest_.empty()) {
    const std::uint64_t code = varint();
    Item item;
    if (code >= kFirstHitItem) {
      item = {Item::Kind::hit, (code - kFirstHitItem) / 2};
      is_damaged_ |= item.subject >= sites_.size() || sites_[item.subject].origin == nullptr ||
                     !read_hit(sites_[item.subject], code % 2 != 0);
    } else if (code == kThreadItem) {
      origin_.pid = varint();
      origin_.tid = varint();
    } else if (code == kBreakItem) {
      item = {Item::Kind::thread_break, varint()};
    } else if (code == kLossItem) {
      item = {Item::Kind::loss, varint(), varint()};
    } else {
      is_damaged_ = true;
    }
    if (is_damaged_) {
      rest_ = {};
      return {Item::Kind::damage};
    }
    if (code != kThreadItem) return item;
  }
  return {};
}

}  // namespace sdt::recording
