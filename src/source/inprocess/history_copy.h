// A copy of the history that agents keep, taken while they go on writing; see sdt_block. Nothing in
// the shared memory is trusted.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "query/site_table.h"
#include "source/inprocess/ring_reader.h"

namespace sdt::inprocess {

class HistoryCopy {
 public:
  // It has at least what was written from `since` on, as far as that is still there.
  HistoryCopy(const RingMemory& memory, HitClock clock, std::uint64_t since);

  // Gives the sink the records from `since` to the time of the copy, in the order of their times.
  // A queue is a slot. Returns how many places made no sense.
  std::uint64_t deliver(const SiteTable& sites, RingSink& sink);

  [[nodiscard]] std::size_t slot_count() const { return trails_.size(); }
  // Of a slot whose earlier records were overwritten: the time of its first.
  [[nodiscard]] std::optional<std::uint64_t> cut_of(std::uint32_t slot) const {
    return trails_[slot].cut;
  }

 private:
  // The blocks of one slot, and the place in them.
  struct Trail {
    std::vector<std::vector<std::uint64_t>> blocks;  // the latest first
    std::optional<std::uint64_t> cut;
    std::span<const std::uint64_t> rest;
    std::uint64_t base_stamp = 0;
    std::uint64_t base_value = 0;
    std::uint64_t time = 0;  // of the record that `rest` begins with
    std::size_t next_size = 0;
    bool has_owner = false;
  };

  void copy_blocks(const RingMemory& memory);
  bool peek(Trail& trail);
  bool deliver_next(std::uint32_t slot, const SiteTable& sites, RingSink& sink);

  HitClock clock_;
  std::uint64_t since_;
  std::uint64_t end_stamp_;
  std::vector<Trail> trails_;
  std::uint64_t damaged_ = 0;
};

}  // namespace sdt::inprocess
