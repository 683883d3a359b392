// Takes the records out of all threads' queues, in the order of their times. The traced program
// can write anything to the shared memory at any moment, so nothing in it is trusted.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "source/inprocess/hit_clock.h"
#include "source/inprocess/shared_memory.h"

namespace sdt::inprocess {

// As the thread's own pid namespace numbers it.
struct RingOwner {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t pid_namespace = 0;  // its inode; 0 where the agent could not find it
  bool is_nested = false;           // the queue of a signal handler that interrupted a hit
};

struct RawHit {
  std::uint32_t queue = 0;
  std::uint32_t site = 0;
  std::uint64_t time = 0;               // nanoseconds of CLOCK_MONOTONIC
  std::span<const std::uint64_t> body;  // a private copy of what follows the record's header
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
};

class RingReader {
 public:
  RingReader(const RingMemory& memory, RingSink& sink);

  // Delivers records, about `budget` bytes of them at most, and returns how many bytes. The calls
  // go in rounds: each round delivers what had been written when it began.
  std::size_t read(std::size_t budget);
  [[nodiscard]] bool is_between_rounds() const { return ready_.empty(); }

  // Hits that found no room in their queue, and records that were damaged.
  [[nodiscard]] std::uint64_t lost() const;
  [[nodiscard]] std::uint64_t damaged() const { return damaged_; }

 private:
  struct Queue {
    std::uint64_t cursor = 0;
    std::uint64_t head = 0;  // as of this round
    std::uint64_t last_time = 0;
    sdt_record next{};        // the header at the cursor, once peek() has returned true
    std::uint64_t stamp = 0;  // its time as it was written; `next` has it in ticks
    bool has_owner = false;
  };

  void begin_round();
  bool peek(std::uint32_t index);
  bool follow_link(std::uint32_t index);
  void deliver(std::uint32_t index);
  void abandon_backlog(std::uint32_t index);
  [[nodiscard]] bool is_position(std::uint64_t position) const;

  const RingMemory& memory_;
  RingSink& sink_;
  HitClock clock_;
  std::vector<Queue> queues_;
  std::vector<std::uint32_t> ready_;  // a heap of queues, the one with the earliest record first
  std::vector<std::uint64_t> body_;
  std::uint64_t round_end_ = 0;   // in ticks
  std::uint64_t links_left_ = 0;  // in this round; ends a cycle of links
  std::uint64_t damaged_ = 0;
};

}  // namespace sdt::inprocess
