#include "source/inprocess/ring_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace sdt::inprocess {
namespace {

// Processors' counters agree far better than this.
constexpr std::uint64_t kClockToleranceTicks = 1'000'000;
constexpr std::uint64_t kMostPlainBytes = 16 << 10;  // they stay in the cache

}  // namespace

std::optional<RingOwner> owner_in(std::span<const std::uint64_t> record) {
  if (hit_high(record[0]) != HIT_RECORD_OWNER || record.size() != 5 + HIT_NAME_SIZE / 8)
    return std::nullopt;
  const auto* name = reinterpret_cast<const char*>(&record[5]);
  return RingOwner{.pid = static_cast<std::uint32_t>(record[2] >> 32),
                   .tid = static_cast<std::uint32_t>(record[2]),
                   .pid_namespace = record[3],
                   .is_nested = record[4] != 0,
                   .name = {name, ::strnlen(name, HIT_NAME_SIZE)}};
}

RingReader::RingReader(const RingMemory& memory, RingSink& sink)
    : memory_(memory),
      sink_(sink),
      clock_(memory.geometry().use_tsc != 0),
      copy_(memory.geometry().chunk_size / 8) {}

// A writer always leaves room for a link.
bool RingReader::is_position(std::uint64_t position) const {
  const sdt_geometry& geometry = memory_.geometry();
  return position % 8 == 0 && position < sdt_chunk_bytes(&geometry) &&
         (position & (geometry.chunk_size - 1)) <= geometry.chunk_size - sizeof(hit_record);
}

// The writer's head is the only place that is sure to start a record.
void RingReader::abandon_backlog(std::uint32_t index) {
  Queue& queue = queues_[index];
  ++damaged_;
  queue.cursor = queue.head;
  sink_.on_gap(index);
}

bool RingReader::follow_link(std::uint32_t index) {
  Queue& queue = queues_[index];
  const sdt_geometry& geometry = memory_.geometry();
  const std::uint64_t chunk = queue.next.time;
  const bool may_use = chunk < geometry.pool_count || chunk == geometry.pool_count + index;
  if (!may_use || links_left_ == 0) return false;
  --links_left_;
  if (hit_high(queue.next.tag) == HIT_RECORD_LINK_AFTER_GAP) sink_.on_gap(index);
  memory_.free_chunk(queue.cursor / geometry.chunk_size);
  queue.cursor = chunk * geometry.chunk_size;
  return true;
}

// Whether the queue has a sound record for this round; if so its header is in `next`.
bool RingReader::peek(std::uint32_t index) {
  Queue& queue = queues_[index];
  const std::uint64_t chunk_size = memory_.geometry().chunk_size;
  while (queue.cursor != queue.head) {
    std::memcpy(&queue.next, memory_.chunks() + queue.cursor, sizeof queue.next);
    const hit_record& next = queue.next;
    const std::uint32_t size = hit_low(next.shape);
    if (hit_high(next.tag) >= HIT_RECORD_LINK) {
      if (follow_link(index)) continue;
    } else if (size >= sizeof next && size % 8 == 0 &&
               (queue.cursor & (chunk_size - 1)) + size + sizeof next <= chunk_size) {
      queue.stamp = next.time;
      if (queue.stamp >= SDT_IN_NANOSECONDS)
        queue.next.time = clock_.to_ticks(queue.stamp - SDT_IN_NANOSECONDS);
      if (next.time <= round_end_) return true;
      if (next.time <= clock_.ticks_now() + kClockToleranceTicks) return false;
    }
    abandon_backlog(index);
  }
  return false;
}

void RingReader::deliver(std::uint32_t index) {
  Queue& queue = queues_[index];
  const hit_record& header = queue.next;
  const std::span words(copy_.data(), hit_low(header.shape) / 8);
  std::memcpy(words.data(), memory_.chunks() + queue.cursor, words.size_bytes());
  std::memcpy(words.data(), &header, sizeof header);
  queue.cursor += words.size_bytes();
  const std::uint32_t kind = hit_high(header.tag);
  if (const auto owner = owner_in(words)) {
    queue.has_owner = true;
    return sink_.on_owner(index, *owner);
  }
  RawHit hit{index, clock_.stamp_to_nanoseconds(queue.stamp), words,
             queue.stamp != SDT_IN_NANOSECONDS};
  if (kind != HIT_RECORD_UNENDED) hit.time = queue.last_time = std::max(queue.last_time, hit.time);
  if (kind > HIT_RECORD_UNENDED || !queue.has_owner || !sink_.on_hit(hit)) abandon_backlog(index);
}

std::size_t RingReader::deliver_plain(std::uint32_t index, std::span<const PlainForm> forms,
                                      std::uint64_t until) {
  Queue& queue = queues_[index];
  const std::uint32_t first_site = hit_low(queue.next.tag);
  if (first_site >= forms.size() || !queue.has_owner) return 0;
  const std::uint64_t last_link =
      (queue.cursor | (memory_.geometry().chunk_size - 1)) + 1 - sizeof(hit_record);
  const std::uint64_t end = queue.head > queue.cursor ? std::min(queue.head, last_link) : last_link;
  const std::size_t room = std::min(end - queue.cursor, kMostPlainBytes) / 8;
  const auto* const words = reinterpret_cast<const std::uint64_t*>(memory_.chunks() + queue.cursor);
  std::uint64_t* const copy = copy_.data();
  const HitClock clock = clock_;  // which no store to the copy can then change
  const QuestionId question = forms[first_site].question;
  std::uint64_t time = queue.last_time;
  std::size_t done = 0;
  std::uint64_t count = 0;
  for (; done + 2 <= room; ++count) {
    const std::uint64_t first_word = load_shared(words[done]);
    const std::uint64_t stamp = load_shared(words[done + 1]);
    const std::size_t size = hit_low(first_word >> 32) / 8;
    if (hit_low(first_word) >= forms.size() || stamp > until || done + size > room) break;
    const PlainForm& form = forms[hit_low(first_word)];
    if (first_word != form.first_word || form.question != question ||
        (size > 2 && words[done + 2] != form.tags))
      break;
    copy[done] = first_word;
    copy[done + 1] = time = std::max(time, clock.to_nanoseconds(stamp));
    for (std::size_t i = done + 3; i < done + size; ++i) copy[i] = load_shared(words[i]);
    done += size;
  }
  queue.cursor += 8 * done;
  queue.last_time = time;
  if (count > 0)
    sink_.on_plain_hits(index, {.question = question, .records = {copy, done}, .count = count});
  return 8 * done;
}

// The clock is read before the heads. So whatever happened before a record of this round, on any
// thread, is in this round too.
void RingReader::begin_round() {
  const sdt_geometry& geometry = memory_.geometry();
  round_end_ = clock_.advance();
  const std::uint32_t used = memory_.slots_in_use();
  links_left_ = geometry.pool_count + std::max<std::size_t>(used, queues_.size());
  while (queues_.size() < used) {
    const std::uint64_t home = (geometry.pool_count + queues_.size()) * geometry.chunk_size;
    queues_.push_back({.cursor = home, .head = home});
  }
  for (std::uint32_t index = 0; index < queues_.size(); ++index) {
    const std::uint64_t head = load_shared(memory_.shared().slots[index].head);
    if (head != 0 && is_position(head)) {
      queues_[index].head = head;
    } else if (std::exchange(queues_[index].false_head, head) != head) {
      ++damaged_;
    }
    if (peek(index)) ready_.push_back(index);
  }
}

std::size_t RingReader::read(std::size_t budget) {
  const auto is_later = [this](std::uint32_t a, std::uint32_t b) {
    return queues_[a].next.time > queues_[b].next.time;
  };
  if (ready_.empty()) {
    begin_round();
    std::make_heap(ready_.begin(), ready_.end(), is_later);
  }
  const std::span<const PlainForm> forms = sink_.plain_forms();
  std::size_t delivered = 0;
  while (!ready_.empty() && delivered < budget) {
    std::pop_heap(ready_.begin(), ready_.end(), is_later);
    const std::uint32_t index = ready_.back();
    bool has_more = false;
    do {
      const std::uint64_t until =
          ready_.size() > 1 ? queues_[ready_.front()].next.time : round_end_;
      const std::size_t plain_bytes = deliver_plain(index, forms, until);
      delivered += plain_bytes > 0 ? plain_bytes : hit_low(queues_[index].next.shape);
      if (plain_bytes == 0) deliver(index);
      has_more = peek(index);
    } while (has_more && delivered < budget && !is_later(index, ready_.front()));
    if (has_more) {
      std::push_heap(ready_.begin(), ready_.end(), is_later);
    } else {
      ready_.pop_back();
    }
  }
  return delivered;
}

}  // namespace sdt::inprocess
