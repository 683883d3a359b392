// Takes the records out of all threads' queues, in the order of their times. The traced program
// can write anything to the shared memory at any moment, so nothing in it is trusted.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "source/inprocess/hit_clock.h"
#include "source/inprocess/shared_memory.h"
#include "source/plain_records.h"

namespace sdt::inprocess {

// As the thread's own pid namespace numbers it.
struct RingOwner {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t pid_namespace = 0;  // its inode; 0 where the agent could not find it
  bool is_nested = false;           // the queue of a signal handler that interrupted a hit
  std::string name;
};

// None unless it is a HIT_RECORD_OWNER.
std::optional<RingOwner> owner_in(std::span<const std::uint64_t> record);

struct RawHit {
  std::uint32_t queue = 0;
  std::uint64_t time = 0;                 // nanoseconds of CLOCK_MONOTONIC
  std::span<const std::uint64_t> record;  // a private copy
  bool has_exact_time = true;  // else the thread could read no clock, and `time` is a little early
};

class RingSink {
 public:
  virtual ~RingSink() = default;
  // The queue has passed to another thread, or to the same one after an exec.
  virtual void on_owner(std::uint32_t queue, const RingOwner& owner) = 0;
  // Hits are missing from the queue here.
  virtual void on_gap(std::uint32_t queue) = 0;
  // False for a record that makes no sense.
  virtual bool on_hit(const RawHit& hit) = 0;
  // Records of these forms go to on_plain_hits() instead, which is to fill in their thread.
  virtual std::span<const PlainForm> plain_forms() { return {}; }
  virtual void on_plain_hits(std::uint32_t /*queue*/, PlainHits /*hits*/) {}
};

class RingReader {
 public:
  RingReader(const RingMemory& memory, RingSink& sink);

  // Delivers records, about `budget` bytes of them at most, and returns how many bytes. The calls
  // go in rounds: each round delivers what had been written when it began.
  std::size_t read(std::size_t budget);
  [[nodiscard]] bool is_between_rounds() const { return ready_.empty(); }

  [[nodiscard]] const HitClock& clock() const { return clock_; }
  [[nodiscard]] std::uint64_t damaged() const { return damaged_; }

 private:
  struct Queue {
    std::uint64_t cursor = 0;
    std::uint64_t head = 0;        // as of this round
    std::uint64_t false_head = 0;  // the latest that made no sense
    std::uint64_t last_time = 0;
    hit_record next{};        // the header at the cursor, once peek() has returned true
    std::uint64_t stamp = 0;  // its time as it was written; `next` has it in ticks
    bool has_owner = false;
  };

  void begin_round();
  bool peek(std::uint32_t index);
  bool follow_link(std::uint32_t index);
  void deliver(std::uint32_t index);
  // The plain records at the cursor, up to that time in ticks. Returns their bytes.
  std::size_t deliver_plain(std::uint32_t index, std::span<const PlainForm> forms,
                            std::uint64_t until);
  void abandon_backlog(std::uint32_t index);
  [[nodiscard]] bool is_position(std::uint64_t position) const;

  const RingMemory& memory_;
  RingSink& sink_;
  HitClock clock_;
  std::vector<Queue> queues_;
  std::vector<std::uint32_t> ready_;  // a heap of queues, the one with the earliest record first
  std::vector<std::uint64_t> copy_;
  std::uint64_t round_end_ = 0;   // in ticks
  std::uint64_t links_left_ = 0;  // in this round; ends a cycle of links
  std::uint64_t damaged_ = 0;
};

}  // namespace sdt::inprocess
