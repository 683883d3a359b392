#include "source/inprocess/history_copy.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace sdt::inprocess {
namespace {

constexpr std::uint64_t low_bits(std::uint64_t word, unsigned count) {
  return word & ((std::uint64_t{1} << count) - 1);
}

// The header as it was; none if the block has changed hands meanwhile, or is not of this take.
std::optional<sdt_block> copy_block(const sdt_block& block, std::uint32_t size, std::uint64_t take,
                                    std::vector<std::uint64_t>& words) {
  sdt_block header{.take = load_shared(block.take)};
  if (header.take == 0 || (take != 0 && header.take != take)) return std::nullopt;
  header.begun = load_shared(block.begun);
  header.previous_take = load_shared(block.previous_take);
  header.previous = load_shared(block.previous);
  header.used = std::clamp<std::uint32_t>(load_shared(block.used), sizeof block, size);
  const auto* first = reinterpret_cast<const std::uint64_t*>(&block + 1);
  words.assign(first, first + (header.used - sizeof block) / 8);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  return load_shared(block.take) == header.take ? std::optional(header) : std::nullopt;
}

}  // namespace

HistoryCopy::HistoryCopy(const RingMemory& memory, HitClock clock, std::uint64_t since)
    : clock_(clock), since_(since), end_stamp_(clock_.advance()), trails_(memory.slots_in_use()) {
  copy_blocks(memory);
}

// The latest first, so that the writers can overtake us only at the oldest.
void HistoryCopy::copy_blocks(const RingMemory& memory) {
  const sdt_geometry& geometry = memory.geometry();
  const std::uint64_t count = sdt_blocks_for(&geometry, trails_.size());
  const std::uint64_t limit = sdt_blocks_for(&geometry, geometry.slot_count);
  std::priority_queue<std::tuple<std::uint64_t, std::uint32_t, std::uint32_t>>
      wanted;  // take, slot, block
  const auto copy = [&](std::uint64_t take, std::uint32_t slot, std::uint32_t index) {
    Trail& trail = trails_[slot];
    std::vector<std::uint64_t> words;
    const auto header = index < limit
                            ? copy_block(*memory.block(index), geometry.block_size, take, words)
                            : std::nullopt;
    if (!header) return false;
    trail.blocks.push_back(std::move(words));
    trail.cut = clock_.stamp_to_nanoseconds(header->begun);
    if (header->previous_take == 0 || *trail.cut < since_) trail.cut.reset();
    if (trail.cut && header->previous_take < header->take)
      wanted.emplace(header->previous_take, slot, header->previous);
    return true;
  };
  for (std::uint32_t slot = 0; slot < trails_.size(); ++slot) {
    // We may be preempted for as long as its block takes to come round.
    for (int attempt = 0; attempt < 3; ++attempt) {
      const std::uint32_t held = load_shared(memory.shared().slots[slot].block);
      if (held == 0 || copy(0, slot, held - 1)) break;
    }
  }
  for (std::uint64_t left = count; left > 0 && !wanted.empty(); --left) {
    const auto [take, slot, index] = wanted.top();
    wanted.pop();
    copy(take, slot, index);
  }
}

// Whether the trail has another record.
bool HistoryCopy::peek(Trail& trail) {
  while (!trail.blocks.empty()) {
    if (trail.rest.data() == nullptr) trail.rest = trail.blocks.back();
    const std::uint64_t word = trail.rest.empty() ? 0 : trail.rest[0];
    const bool is_brief = word >= SDT_BRIEF;
    trail.next_size = is_brief ? 1 : hit_low(word >> 32) / 8;
    if (is_brief || (trail.next_size >= 2 && trail.next_size <= trail.rest.size())) {
      const std::uint64_t stamp =
          is_brief ? trail.base_stamp + low_bits(word >> SDT_BRIEF_SITE_BITS, SDT_BRIEF_TIME_BITS)
                   : trail.rest[1];
      trail.time = std::max(trail.time, clock_.stamp_to_nanoseconds(stamp));
      return stamp <= end_stamp_ || stamp >= SDT_IN_NANOSECONDS;
    }
    damaged_ += trail.rest.empty() ? 0 : 1;
    trail.rest = {};
    trail.blocks.pop_back();
  }
  return false;
}

// False for a record that makes no sense.
bool HistoryCopy::deliver_next(std::uint32_t slot, const SiteTable& sites, RingSink& sink) {
  Trail& trail = trails_[slot];
  std::span<const std::uint64_t> record = trail.rest.first(trail.next_size);
  trail.rest = trail.rest.subspan(record.size());
  std::uint64_t whole[4] = {};
  if (const std::uint64_t word = record[0]; word >= SDT_BRIEF) {
    const SiteId site{static_cast<std::uint32_t>(low_bits(word, SDT_BRIEF_SITE_BITS))};
    trail.base_stamp += low_bits(word >> SDT_BRIEF_SITE_BITS, SDT_BRIEF_TIME_BITS);
    trail.base_value +=
        low_bits(word >> (SDT_BRIEF_SITE_BITS + SDT_BRIEF_TIME_BITS), SDT_BRIEF_VALUE_BITS) -
        (1 << (SDT_BRIEF_VALUE_BITS - 1));
    if (raw(site) >= sites.size()) return false;
    const HitProgram& program = *sites[site].program;
    const std::uint32_t count = program.value_count();
    if (count > 1) return false;
    whole[0] = raw(site) | std::uint64_t{hit_pack(count, hit_texts_at(count))} << 32;
    whole[1] = trail.base_stamp;
    whole[2] = hit_tag(HIT_READ, program.steps[1].kind);
    whole[3] = trail.base_value;
    record = {whole, hit_texts_at(count) / 8};
  }
  const std::uint32_t kind = hit_high(record[0]);
  if (kind <= HIT_RECORD_UNJUDGED) {
    return trail.has_owner &&
           (trail.time < since_ ||
            sink.on_hit({slot, trail.time, record, record[1] != SDT_IN_NANOSECONDS}));
  }
  if (kind == HIT_RECORD_BASE && record.size() == 3) {
    trail.base_stamp = record[1];
    trail.base_value = record[2];
  } else if (kind == HIT_RECORD_LINK_AFTER_GAP) {
    if (trail.time >= since_) sink.on_gap(slot);
  } else if (const auto owner = owner_in(record)) {
    trail.has_owner = true;
    sink.on_owner(slot, *owner);
  } else {
    return false;
  }
  return true;
}

std::uint64_t HistoryCopy::deliver(const SiteTable& sites, RingSink& sink) {
  using Next = std::pair<std::uint64_t, std::uint32_t>;
  std::priority_queue<Next, std::vector<Next>, std::greater<>> ready;
  for (std::uint32_t slot = 0; slot < trails_.size(); ++slot) {
    if (peek(trails_[slot])) ready.emplace(trails_[slot].time, slot);
  }
  while (!ready.empty()) {
    const std::uint32_t slot = ready.top().second;
    ready.pop();
    Trail& trail = trails_[slot];
    const std::uint64_t until = ready.empty() ? UINT64_MAX : ready.top().first;
    bool has_more = false;
    do {
      if (!deliver_next(slot, sites, sink)) {
        ++damaged_;
        trail.rest = trail.rest.last(0);
        sink.on_gap(slot);
      }
      has_more = peek(trail);
    } while (has_more && trail.time <= until);
    if (has_more) ready.emplace(trail.time, slot);
  }
  return damaged_;
}

}  // namespace sdt::inprocess
