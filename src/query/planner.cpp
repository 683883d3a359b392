#include "query/planner.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/messages.h"
#include "base/text.h"
#include "catalog/selector.h"
#include "elf/semaphore_layout.h"
#include "query/binder.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxSiteWarnings = 20;
constexpr std::size_t kMaxBarrenFiles = 4096;
constexpr std::size_t kMaxUntoldSkips = 100000;

// A file that is no longer held open: its inode may come back with other content.
using FileVersion = std::tuple<FileId, std::int64_t, std::int64_t, bool>;

FileVersion file_version(const Module& module) {
  struct stat status {};
  ::fstat(module.file->fd(), &status);
  return {module.file->id(), status.st_ctim.tv_sec, status.st_ctim.tv_nsec, module.is_executable};
}

bool returns_from(const Description& end, const Description& start) {
  const auto covers = [](const std::string& pattern, const std::string& name) {
    return pattern.empty() || glob_match(pattern, name);
  };
  return !start.is_marker && start.entry && !start.returns && !end.is_marker && end.returns &&
         !end.entry &&
         (covers(start.function, end.function) || covers(end.function, start.function));
}

// Frames pair the entries of functions with the returns of the same functions, and nothing else.
Pairing choose_pairing(const Selection& selection) {
  std::set<const Description*> partnered;
  for (const Description& start : selection.probes) {
    for (const Description& end : selection.ends) {
      if (returns_from(end, start)) partnered.insert({&start, &end});
    }
  }
  const std::size_t all = selection.probes.size() + selection.ends.size();
  return all > 0 && partnered.size() == all ? Pairing::by_frame : Pairing::nested;
}

// At one address a function is entered before it returns, and a site that is both an end and a
// start closes the old pair before it opens the next.
bool fires_before(const SitePlan& a, const SitePlan& b) {
  const auto rank = [](const SitePlan& plan) {
    const SiteKind kind = plan.site.kind;
    const int stage = kind == SiteKind::entry         ? 0
                      : kind == SiteKind::marker      ? 1
                      : kind == SiteKind::instruction ? 2
                                                      : 3;
    return std::tuple(plan.site.address, stage, plan.binding->role != Role::end);
  };
  return rank(a) < rank(b);
}

}  // namespace

struct Planner::State {
  State(const Question& asked, Selection chosen)
      : question(asked),
        selection(std::move(chosen)),
        pairing(choose_pairing(selection)),
        starts(selection.probes),
        ends(selection.ends),
        binder(asked) {}

  // Gives the first few distinct warnings of a run.
  void warn_of_site(const std::string& text) {
    if (warnings.size() > kMaxSiteWarnings || !warnings.insert(text).second) return;
    warn(warnings.size() > kMaxSiteWarnings ? "further warnings about sites are not shown; "
                                              "sdt-list shows each site's"
                                            : text);
  }

  void warn_of_limits(const Site& site, const Binding& binding) {
    // The engines raise such semaphores by hand, and warn by themselves where they cannot.
    const auto needless = site.semaphore ? semaphore_warning(*site.semaphore) : std::nullopt;
    for (const std::string& warning : site.warnings) {
      if (warning != needless) warn_of_site(fmt::format("{}: {}", probe_name(site), warning));
    }
    if (const auto caveat = question.pairs ? duration_caveat(site) : std::nullopt) {
      warn_of_site(fmt::format("{}: {}", probe_name(site), *caveat));
    }
    for (std::size_t i = 0; i < site.args.size() && i < 64; ++i) {
      const std::string_view caveat = site.args[i].caveat;
      if (caveat.empty() || (binding.used_args >> i & 1) == 0) continue;
      if (caveats.insert(caveat).second) warn(fmt::format("{}: {}", probe_name(site), caveat));
    }
    // A function's missing values, such as the result at a tail call, are told of when they are
    // met.
    if (is_function_probe(site.kind)) return;
    for (std::size_t i = 0; i < site.args.size() && i < 64; ++i) {
      const auto* unavailable = std::get_if<Unavailable>(&site.args[i].location);
      if (unavailable == nullptr || (binding.used_args >> i & 1) == 0) continue;
      warn_of_site(fmt::format("{}: {} is unavailable: {}", probe_name(site), site.args[i].name,
                               unavailable->reason));
    }
  }

  void record_skip(const Site& site, const Module& module, const std::string& reason) {
    ++skipped_count;
    SkippedSites next{probe_name(site), module.file->path(), site.address, reason};
    const auto kind = [](const SkippedSites& each) {
      return std::tie(each.probe, each.file, each.reason);
    };
    if (!untold_skips.empty() && kind(untold_skips.back()) == kind(next)) {
      ++untold_skips.back().count;
    } else if (untold_skips.size() < kMaxUntoldSkips) {
      untold_skips.push_back(std::move(next));
    }
  }

  // One module's sites while they are gathered.
  struct Draft {
    ModulePlan plan;
    std::uint64_t usable = 0;  // past the limit they are counted, not kept
    std::uint64_t unusable = 0;
    std::string first_problem;
  };

  void add(Site&& site, Role role, Draft& draft) {
    if (site.problem || !site.offset) {
      const std::string problem = site.problem.value_or("not in the file");
      record_skip(site, draft.plan.module, problem);
      if (draft.unusable++ == 0) draft.first_problem = probe_name(site) + ": " + problem;
      return;
    }
    const std::uint64_t type_infos =
        selection.declare ? selection.declare(draft.plan.module, site) : 0;
    Binding binding = binder.bind(site, role);
    if (role == Role::single && question.measure && binding.measure == Field{}) return;
    if (planned + ++draft.usable > selection.max_probes) return;
    binding.pairing = pairing;
    binding.type_info_args = type_infos & binding.used_args;
    warn_of_limits(site, binding);
    const auto shared = bindings.try_emplace(std::move(binding), bindings.size()).first;
    draft.plan.sites.push_back(
        {.site = std::move(site), .binding = &shared->first, .binding_index = shared->second});
  }

  Draft gather(const Module& module) {
    Draft draft{.plan = {.module = module}};
    const Role role = question.pairs ? Role::start : Role::single;
    const auto facts =
        starts.for_each(module, [&](Site&& site) { add(std::move(site), role, draft); });
    if (!selection.ends.empty()) {
      ends.for_each(module, [&](Site&& site) { add(std::move(site), Role::end, draft); });
    }
    const std::string& path = module.file->path();
    for (const auto& warning : facts.warnings) warn_of_site(fmt::format("{}: {}", path, warning));
    if (draft.unusable > 0) {
      warn(fmt::format("{}: skipped {} that cannot be probed{} {}", path,
                       counted(draft.unusable, "site"), draft.unusable > 1 ? ", such as" : ":",
                       draft.first_problem));
    }
    return draft;
  }

  void group_by_function(std::vector<SitePlan>& sites) {
    std::unordered_map<LinkAddr, std::uint32_t> groups;
    for (SitePlan& plan : sites) {
      const auto [group, is_new] = groups.try_emplace(plan.site.in_function.start, pair_groups);
      pair_groups += is_new ? 1 : 0;
      plan.pair_group = group->second;
    }
  }

  [[nodiscard]] bool all_have_matched() const {
    try {
      starts.require_matches("");
      ends.require_matches("");
      return planned > 0;
    } catch (const Error&) {
      return false;
    }
  }

  // A command is often a wrapper, such as env or a script, around the program that is meant.
  [[nodiscard]] Error with_hint_to_wait(Diagnosis diagnosis) const {
    if (selection.could_wait && planned == 0) {
      if (!diagnosis.remedy.empty()) diagnosis.remedy += "; ";
      diagnosis.remedy += "for a program or library that it loads later, add --wait";
    }
    return Error(std::move(diagnosis));
  }

  void require_an_answer(const std::string& target_name) {
    try {
      starts.require_matches(target_name);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      throw with_hint_to_wait(error.diagnosis());
    }
    ends.require_matches(target_name);
    const auto fault = binder.unknown_name();
    if (fault && binder.has_bound()) throw UsageError(fault->diagnosis());
    if (planned == 0) {
      if (selection.probes.empty()) {
        throw with_hint_to_wait({.subject = target_name,
                                 .cause = "no markers to trace",
                                 .remedy = "select a library's markers or a function with -e"});
      }
      throw Error({.subject = target_name,
                   .cause = "no selected site can be probed",
                   .remedy = "sdt-list shows each site's problem"});
    }
    for (const std::string& gap : binder.gaps()) warn_of_site(gap);
  }

  const Question& question;
  Selection selection;
  Pairing pairing;
  Selector starts;
  Selector ends;
  Binder binder;
  std::map<Binding, std::uint32_t> bindings;
  std::deque<ModulePlan> plans;
  std::map<FileId, const ModulePlan*> plan_of;
  std::set<FileVersion> barren;
  std::set<SiteId> skipped;
  std::vector<SkippedSites> untold_skips;
  std::uint64_t skipped_count = 0;
  std::set<std::string> warnings;
  std::set<std::string_view> caveats;
  std::uint64_t planned = 0;  // before confirm(), also those past the limit
  std::uint32_t pair_groups = 0;
  bool is_confirmed = false;
};

Planner::Planner(const Question& question, Selection selection)
    : state_(std::make_unique<State>(question, std::move(selection))) {}

Planner::~Planner() = default;

const ModulePlan* Planner::plan(const Module& module) {
  State& state = *state_;
  if (state.selection.probes.empty() && !module.is_executable) return nullptr;
  const auto known = state.plan_of.find(module.file->id());
  if (known != state.plan_of.end()) return known->second;
  if (state.barren.size() == kMaxBarrenFiles) state.barren.clear();
  if (!state.barren.insert(file_version(module)).second) return nullptr;

  State::Draft draft;
  try {
    draft = state.gather(module);
    const std::uint64_t total = state.planned + draft.usable;
    if (state.is_confirmed) require_within_limit(total, state.selection.max_probes, "");
  } catch (const Error& error) {
    if (!state.is_confirmed) throw;
    warn(fmt::format("{} is not traced: {}", module.file->path(), error.what()));
    return nullptr;
  }
  state.planned += draft.usable;
  if (draft.usable == 0 || state.planned > state.selection.max_probes) return nullptr;
  if (const auto fault = state.binder.unknown_name(); fault && state.is_confirmed) {
    state.warn_of_site(fault->what());
  }

  ModulePlan& plan = state.plans.emplace_back(std::move(draft.plan));
  if (!std::is_sorted(plan.sites.begin(), plan.sites.end(), fires_before)) {
    std::stable_sort(plan.sites.begin(), plan.sites.end(), fires_before);
  }
  if (state.pairing == Pairing::by_frame) state.group_by_function(plan.sites);
  for (SitePlan& site : plan.sites) {
    site.id = SiteId{static_cast<std::uint32_t>(sites_.size())};
    sites_.push_back(&site);
  }
  state.plan_of[module.file->id()] = &plan;
  return &plan;
}

void Planner::confirm(const std::string& target_name) {
  State& state = *state_;
  if (state.is_confirmed) return;
  require_within_limit(state.planned, state.selection.max_probes, target_name);
  if (!state.selection.wait || state.all_have_matched()) state.require_an_answer(target_name);
  state.is_confirmed = true;
  if (state.selection.on_confirmed) state.selection.on_confirmed(*this);
}

void Planner::skip(const SitePlan& site, const std::string& reason) {
  if (!state_->skipped.insert(site.id).second) return;
  // Ids rise from module to module.
  const auto plan =
      std::partition_point(state_->plans.begin(), state_->plans.end(),
                           [&](const ModulePlan& each) { return each.sites.back().id < site.id; });
  state_->record_skip(site.site, plan->module, reason);
  state_->warn_of_site(fmt::format("{} at {:#x} is not traced: {}", probe_name(site.site),
                                   raw(site.site.address), reason));
}

void Planner::warn_once(const std::string& text) { state_->warn_of_site(text); }

bool Planner::has_warned(const std::string& text) const { return state_->warnings.contains(text); }

bool Planner::is_skipped(SiteId id) const { return state_->skipped.contains(id); }

std::vector<SkippedSites> Planner::take_skipped() {
  return std::exchange(state_->untold_skips, {});
}

std::uint64_t Planner::skipped_count() const { return state_->skipped_count; }

std::vector<const ModulePlan*> Planner::modules() const {
  std::vector<const ModulePlan*> modules;
  for (const ModulePlan& plan : state_->plans) modules.push_back(&plan);
  return modules;
}

const Selection& Planner::selection() const { return state_->selection; }

}  // namespace sdt
