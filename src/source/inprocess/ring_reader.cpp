#include "source/inprocess/ring_reader.h"

#include <algorithm>
#include <cstring>

namespace sdt::inprocess {
namespace {

// Processors' counters agree far better than this.
constexpr std::uint64_t kClockToleranceTicks = 1'000'000;

}  // namespace

RingReader::RingReader(const RingMemory& memory, RingSink& sink)
    : memory_(memory),
      sink_(sink),
      clock_(memory.geometry().use_tsc != 0),
      body_(memory.geometry().chunk_size / 8) {}

// A writer always leaves room for a link.
bool RingReader::is_position(std::uint64_t position) const {
  const sdt_geometry& geometry = memory_.geometry();
  return position % 8 == 0 && position < sdt_chunk_bytes(&geometry) &&
         (position & (geometry.chunk_size - 1)) <= geometry.chunk_size - sizeof(sdt_record);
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
  if (queue.next.tag == SDT_TAG_LINK_AFTER_GAP) sink_.on_gap(index);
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
    const sdt_record& next = queue.next;
    if (next.tag == SDT_TAG_LINK || next.tag == SDT_TAG_LINK_AFTER_GAP) {
      if (follow_link(index)) continue;
    } else if (next.size >= sizeof next && next.size % 8 == 0 &&
               (queue.cursor & (chunk_size - 1)) + next.size + sizeof next <= chunk_size) {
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
  const sdt_record& record = queue.next;
  const std::span body(body_.data(), (record.size - sizeof record) / 8);
  std::memcpy(body.data(), memory_.chunks() + queue.cursor + sizeof record, body.size_bytes());
  queue.cursor += record.size;
  if (record.tag == SDT_TAG_OWNER && body.size() == 3) {
    queue.has_owner = true;
    sink_.on_owner(index, {.pid = static_cast<std::uint32_t>(body[0] >> 32),
                           .tid = static_cast<std::uint32_t>(body[0]),
                           .pid_namespace = body[1],
                           .is_nested = body[2] != 0});
    return;
  }
  const bool has_time = queue.stamp != SDT_IN_NANOSECONDS;
  const std::uint64_t time = queue.stamp < SDT_IN_NANOSECONDS ? clock_.to_nanoseconds(queue.stamp)
                             : has_time                       ? queue.stamp - SDT_IN_NANOSECONDS
                                                              : clock_.previous_nanoseconds();
  queue.last_time = std::max(queue.last_time, time);
  const RawHit hit{.queue = index,
                   .site = record.tag,
                   .time = queue.last_time,
                   .body = body,
                   .has_exact_time = has_time};
  if (!queue.has_owner || !sink_.on_hit(hit)) abandon_backlog(index);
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
    if (head != 0 && is_position(head)) queues_[index].head = head;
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
  std::size_t delivered = 0;
  while (!ready_.empty() && delivered < budget) {
    std::pop_heap(ready_.begin(), ready_.end(), is_later);
    const std::uint32_t index = ready_.back();
    bool has_more = false;
    do {
      delivered += queues_[index].next.size;
      deliver(index);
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

std::uint64_t RingReader::lost() const {
  const sdt_shared& shared = memory_.shared();
  std::uint64_t lost = damaged_;
  for (std::uint32_t index = 0, used = memory_.slots_in_use(); index < used; ++index) {
    lost += load_shared(shared.slots[index].dropped);
  }
  return lost;
}

}  // namespace sdt::inprocess
