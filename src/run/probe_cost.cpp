#include "run/probe_cost.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "report/values.h"

namespace sdt {
namespace {

// The bits of the shortest duration of which the probes are no large part. What they add lies
// between a tenth and a half of that; see docs/benchmarks.md.
unsigned trusted_bits(Engine engine, const Site& start) {
  if (engine == Engine::inprocess) return 8;
  return start.in_function.is_single_stepped ? 15 : 13;
}

}  // namespace

void ProbeCostCheck::add(const SitePlan& start, std::uint64_t duration, std::uint64_t count) {
  if (!has_warned_) counts_[&start][std::bit_width(duration)] += count;
}

void ProbeCostCheck::add(const SitePlan& start, const Histogram& durations) {
  for (const Histogram::Bucket& bucket : durations.buckets()) {
    add(start, static_cast<std::uint64_t>(bucket.min), bucket.count);
  }
}

std::optional<std::string> ProbeCostCheck::take_warning(Engine engine) {
  struct Share {
    std::uint64_t near = 0;
    std::uint64_t all = 0;
    unsigned bits = 0;
  };
  std::map<std::string, Share> probes;
  for (const auto& [start, octaves] : counts_) {
    Share& share = probes[probe_name(start->site)];
    const unsigned bits = trusted_bits(engine, start->site);
    share.near += std::accumulate(octaves.begin(), octaves.begin() + bits + 1, std::uint64_t{0});
    share.all += std::accumulate(octaves.begin(), octaves.end(), std::uint64_t{0});
    share.bits = std::max(share.bits, bits);
  }
  std::erase_if(probes, [](const auto& each) { return each.second.near <= each.second.all / 2; });
  if (probes.empty()) return std::nullopt;
  has_warned_ = true;
  counts_.clear();
  const auto& [name, share] = *probes.begin();
  return fmt::format(
      "most durations of {}{} are under {}, which is near the probes' own cost, so they overstate "
      "the work; time something longer{}",
      name, probes.size() > 1 ? fmt::format(" and {} more", probes.size() - 1) : "",
      duration_text(1U << share.bits),
      engine == Engine::kernel ? ", or use --engine inprocess, whose probes cost less" : "");
}

std::optional<std::string> advice_on_traps(const SiteTable& sites, std::uint64_t traps,
                                           std::uint64_t duration) {
  constexpr std::uint64_t kLeastCost = 50'000'000;
  const auto any_site = [&](auto test) {
    return std::any_of(sites.all().begin(), sites.all().end(), test);
  };
  if (any_site([](const SitePlan* plan) {
        return plan->site.in_function.is_go || plan->file->word_size != 8;
      }))
    return std::nullopt;
  const bool has_steps =
      any_site([](const SitePlan* plan) { return plan->site.in_function.is_single_stepped; });
  const std::uint64_t cost = traps * (has_steps ? 2000 : 500);
  if (cost < std::max(kLeastCost, duration / 10)) return std::nullopt;
  return fmt::format(
      "the probes were hit {} times in {}, and each hit costs the target half a microsecond or "
      "more in the kernel; --engine inprocess costs far less",
      traps, duration_text(duration));
}

}  // namespace sdt
