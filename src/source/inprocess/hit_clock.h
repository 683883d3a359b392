// The clock that agents stamp hits with, and its translation to CLOCK_MONOTONIC.
#pragma once

#include <algorithm>
#include <cstdint>

#include "source/inprocess/agent/shared.h"

namespace sdt::inprocess {

// Whether the kernel trusts the processor's counter to run at one rate on all processors.
bool tsc_is_reliable();

class HitClock {
 public:
  explicit HitClock(bool use_tsc);

  [[nodiscard]] std::uint64_t ticks_now() const;
  // Reads both clocks, and returns the ticks. Times between the last two calls are interpolated,
  // so the result follows the kernel's adjustments and never drifts.
  std::uint64_t advance();
  [[nodiscard]] std::uint64_t to_nanoseconds(std::uint64_t ticks) const {
    if (!use_tsc_) return ticks;
    if (ticks < previous_.ticks) return late_to_nanoseconds(ticks);
    const auto distance =
        static_cast<std::int64_t>(std::min(ticks, latest_.ticks) - previous_.ticks);
    return previous_.nanoseconds +
           static_cast<std::int64_t>(static_cast<double>(distance) * recent_rate_);
  }
  // For a time as an agent wrote it.
  [[nodiscard]] std::uint64_t stamp_to_nanoseconds(std::uint64_t stamp) const {
    if (stamp < SDT_IN_NANOSECONDS) return to_nanoseconds(stamp);
    return stamp != SDT_IN_NANOSECONDS ? stamp - SDT_IN_NANOSECONDS : previous_nanoseconds();
  }
  // For a time of CLOCK_MONOTONIC, as exact as ordering needs.
  [[nodiscard]] std::uint64_t to_ticks(std::uint64_t nanoseconds) const;
  // Tells agents how long a tick is, as well as is known by now.
  void publish(sdt_bulletin& bulletin) const;
  // Of the last call of advance() but one.
  [[nodiscard]] std::uint64_t previous_nanoseconds() const { return previous_.nanoseconds; }

 private:
  struct Reading {
    std::uint64_t ticks = 0;
    std::uint64_t nanoseconds = 0;
  };
  [[nodiscard]] Reading read_both() const;
  [[nodiscard]] std::uint64_t late_to_nanoseconds(std::uint64_t ticks) const;

  bool use_tsc_;
  Reading first_;
  Reading previous_;
  Reading latest_;
  double recent_rate_ = 1;  // nanoseconds a tick
  double overall_rate_ = 1;
};

}  // namespace sdt::inprocess
