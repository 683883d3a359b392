#include "source/inprocess/hit_clock.h"

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "host_cpu.h"

namespace sdt::inprocess {

bool tsc_is_reliable() {
  // The kernel takes it off this list when it finds it unstable.
  const std::string sources =
      try_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource")
          .value_or("");
  const auto names = split(trim(sources), ' ');
  return std::find(names.begin(), names.end(), HOST_CLOCK_SOURCE) != names.end();
}

HitClock::HitClock(bool use_tsc)
    : use_tsc_(use_tsc), first_(read_both()), previous_(first_), latest_(first_) {}

std::uint64_t HitClock::ticks_now() const {
  return use_tsc_ ? host_ordered_ticks() : monotonic_now();
}

// The tightest of a few tries, since an interrupt may come between the two clocks.
HitClock::Reading HitClock::read_both() const {
  Reading best;
  std::uint64_t best_spread = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::uint64_t before = ticks_now();
    const std::uint64_t nanoseconds = monotonic_now();
    const std::uint64_t spread = ticks_now() - before;
    if (spread >= best_spread) continue;
    best = {before + spread / 2, nanoseconds};
    best_spread = spread;
  }
  return best;
}

std::uint64_t HitClock::advance() {
  previous_ = latest_;
  latest_ = read_both();
  const auto rate_since = [this](Reading start) {
    const auto ticks = static_cast<std::int64_t>(latest_.ticks - start.ticks);
    return static_cast<double>(latest_.nanoseconds - start.nanoseconds) /
           static_cast<double>(std::max<std::int64_t>(ticks, 1));
  };
  recent_rate_ = rate_since(previous_);
  overall_rate_ = rate_since(first_);
  return latest_.ticks;
}

void HitClock::publish(sdt_bulletin& bulletin) const {
  const Reading now = read_both();
  const double length = static_cast<double>(now.nanoseconds - first_.nanoseconds) /
                        static_cast<double>(std::max<std::uint64_t>(now.ticks - first_.ticks, 1));
  if (bulletin.ticks == 0) {
    bulletin.ticks = first_.ticks;
    bulletin.nanoseconds = first_.nanoseconds;
  }
  __atomic_store_n(&bulletin.tick_length, static_cast<std::uint64_t>(length * 0x1p32),
                   __ATOMIC_RELAXED);
}

// A thread may be preempted between reading the clock and publishing its record.
std::uint64_t HitClock::late_to_nanoseconds(std::uint64_t ticks) const {
  const std::uint64_t distance = previous_.ticks - std::max(ticks, first_.ticks);
  return previous_.nanoseconds -
         static_cast<std::uint64_t>(static_cast<double>(distance) * overall_rate_);
}

std::uint64_t HitClock::to_ticks(std::uint64_t nanoseconds) const {
  if (!use_tsc_) return nanoseconds;
  constexpr double kMostTicks = 1e18;
  const auto ahead = static_cast<std::int64_t>(nanoseconds - latest_.nanoseconds);
  const double ticks = static_cast<double>(ahead) / std::max(overall_rate_, 1e-3);
  return latest_.ticks + static_cast<std::int64_t>(
                             std::clamp(ticks, -static_cast<double>(latest_.ticks), kMostTicks));
}

}  // namespace sdt::inprocess
