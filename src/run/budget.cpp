#include "run/budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <ctime>
#include <map>

#include "base/messages.h"
#include "base/text.h"
#include "query/pairings.h"

namespace sdt {
namespace {

constexpr std::uint64_t kTimeBetweenEstimates = 100'000'000;
// Some room is left, so that it need not act again at every look.
constexpr double kAim = 0.7;
// A target that is rid of its hottest probes gets to the others more often, but not without bound.
constexpr double kMostSpeedUp = 3;
constexpr std::size_t kMostNamedProbes = 5;
constexpr unsigned kMostBudgetWarnings = 10;

bool gives_context(const SitePlan& plan) {
  return plan.role >= Role::during_start && plan.role <= Role::during_end;
}

}  // namespace

Budget::Budget(double share, Planner& planner, Source& source, std::optional<Pid> target)
    : share_(share),
      planner_(planner),
      source_(source),
      target_(target),
      begun_at_(source.now()),
      looked_at_(begun_at_),
      cpu_time_(cpu_time()) {
  source_.take_costs();
}

std::uint64_t Budget::next_due() const { return looked_at_ + kTimeBetweenEstimates; }

std::uint64_t Budget::cpu_time() const {
  clockid_t clock{};
  timespec time{};
  if (target_ && ::clock_getcpuclockid(raw(*target_), &clock) == 0) ::clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void Budget::form_groups() {
  const auto sites = planner_.sites().all();
  boost::disjoint_sets_with_storage<> sets(sites.size());
  std::map<std::pair<const TracedFile*, LinkAddr>, std::size_t> by_address;
  std::map<std::string, std::size_t> by_stem;
  std::map<QuestionId, std::size_t> by_question;
  for (const SitePlan* plan : sites) {
    const std::size_t id = raw(plan->id);
    const Question& question = planner_.question(plan->question);
    sets.union_set(id, by_address.try_emplace({plan->file, plan->site.address}, id).first->second);
    sets.union_set(id, by_stem.try_emplace(half_by_name(plan->site).stem, id).first->second);
    if (gives_context(*plan) || (question.pairs && !pairs_calls(question)))
      sets.union_set(id, by_question.try_emplace(plan->question, id).first->second);
  }
  groups_.assign(sites.size(), {});
  group_of_.clear();
  for (const SitePlan* plan : sites) {
    Group& group = groups_[group_of_.emplace_back(sets.find_set(std::size_t{raw(plan->id)}))];
    group.sites.push_back(plan);
    group.is_spared |= gives_context(*plan) || planner_.question(plan->question).is_trigger;
  }
}

// In the order in which they are to go. A site that is off and still costs is a tail call's
// waypoint, or cannot be helped.
std::vector<Budget::Load> Budget::loads_of(const std::vector<SiteCost>& costs) {
  const auto sites = planner_.sites().all();
  if (group_of_.size() != sites.size()) form_groups();
  const bool follows_tail_calls = !planner_.ignores_tail_calls() &&
                                  std::any_of(sites.begin(), sites.end(), [](const SitePlan* plan) {
                                    return plan->program->awaits_return();
                                  });
  std::map<std::optional<std::size_t>, Load> by_group;
  for (const auto& [site, hits, nanoseconds] : costs) {
    const bool is_on = site && !planner_.sites().is_off(planner_.sites()[*site]);
    if (!is_on && !follows_tail_calls) continue;
    const auto group = is_on ? std::optional(group_of_[raw(*site)]) : std::nullopt;
    Load& load = by_group.try_emplace(group, Load{group}).first->second;
    load.hits += static_cast<double>(hits);
    load.nanoseconds += static_cast<double>(nanoseconds);
  }
  std::vector<Load> loads;
  loads.reserve(by_group.size());
  for (const auto& [group, load] : by_group) loads.push_back(load);
  const auto rank = [this](const Load& load) {
    return std::pair(load.group && groups_[*load.group].is_spared, -load.nanoseconds);
  };
  std::sort(loads.begin(), loads.end(),
            [&](const Load& a, const Load& b) { return rank(a) < rank(b); });
  return loads;
}

void Budget::turn_off(const Load& load, std::uint64_t now, double seconds,
                      std::vector<std::string>& names) {
  if (!load.group) {
    planner_.ignore_tail_calls();
    return warn(
        fmt::format("--budget: from {:.3f}s on, a call that ends in a jump to another function is "
                    "followed only up to that",
                    static_cast<double>(now - begun_at_) / 1e9));
  }
  const auto stop = [&](const SitePlan& plan, double hits) {
    if (planner_.sites().is_off(plan)) return;
    planner_.turn_off({probe_name(plan.site), now, static_cast<std::uint64_t>(hits / seconds)});
    ++off_count_;
  };
  const std::vector<const SitePlan*>& sites = groups_[*load.group].sites;
  for (const SitePlan* plan : sites) stop(*plan, load.hits);
  names.push_back(
      fmt::format("{} ({:.0f}/s)", half_by_name(sites.front()->site).stem, load.hits / seconds));
  // No hit would be inside its context any more.
  for (const SitePlan* context : sites) {
    for (const SitePlan* plan :
         gives_context(*context) ? planner_.sites().all() : std::span<const SitePlan* const>{}) {
      if (plan->question == context->question) stop(*plan, 0);
    }
  }
}

void Budget::on_time(std::uint64_t now) {
  if (now < next_due()) return;
  const auto elapsed = static_cast<double>(now - std::exchange(looked_at_, now));
  const std::uint64_t cpu_before = std::exchange(cpu_time_, std::max(cpu_time_, cpu_time()));
  const double time = std::max(elapsed, static_cast<double>(cpu_time_ - cpu_before));
  const std::vector<SiteCost> costs = source_.take_costs();
  double spent = 0;
  for (const SiteCost& cost : costs) spent += static_cast<double>(cost.nanoseconds);
  if (spent <= share_ * time) return;

  const std::vector<Load> loads = loads_of(costs);
  const double allowed = share_ * std::max(time - spent, time / kMostSpeedUp);
  double left = 0;
  for (const Load& load : loads) left += load.nanoseconds;
  std::vector<std::string> names;
  for (auto load = loads.begin(); load != loads.end() && left > kAim * allowed;
       left -= load++->nanoseconds) {
    if (load->group && groups_[*load->group].is_spared && left <= share_ * time) break;
    turn_off(*load, now, elapsed / 1e9, names);
  }
  source_.drop_unneeded_probes();
  // What they have cost meanwhile is not to count again.
  source_.take_costs();
  looked_at_ = source_.now();
  cpu_time_ = cpu_time();
  if (names.empty() || ++warnings_ > kMostBudgetWarnings) return;
  const std::size_t more = names.size() - std::min(names.size(), kMostNamedProbes);
  names.resize(names.size() - more);
  warn(
      fmt::format("--budget: the probes cost about {:.0f}% of the target's time, so these are off "
                  "from {:.3f}s on: {}{}",
                  std::min(100 * spent / time, 100.0), static_cast<double>(now - begun_at_) / 1e9,
                  join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : ""));
}

void Budget::finish() const {
  if (off_count_ == 0) return;
  warn(fmt::format("--budget has turned off {}, whose later hits are missing; --json names each",
                   counted(off_count_, "probe")));
}

}  // namespace sdt
